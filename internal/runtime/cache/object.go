// Package cache is the engine's view of objects whose kinds are known only at
// run time. It shares one watch among everyone who needs the same objects,
// holds them compactly, and folds the response to each write into the view, so
// that a writer never acts on a state older than its own last write.
package cache

import (
	"encoding/json"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// An Object is one immutable version of an API object. It is held as JSON,
// which takes a fraction of the memory of nested maps.
type Object struct {
	Key             types.NamespacedName
	UID             types.UID
	ResourceVersion string
	// Controller is the UID of the controlling owner, if any.
	Controller types.UID
	Deleting   bool
	// Health is not read for composed resources.
	Health Health
	// Link is what the query's Index reads from the object.
	Link string
	// Tenant is the namespace of the object or, for a composite, of the claim
	// that it works for.
	Tenant string
	// Applied is the digest of the last intent that the engine applied.
	Applied string

	json []byte
	// managers holds the engine's applying entries in managedFields, and others the rest.
	managers, others []manager
	// handover is what managedFields should become, while one is due.
	handover *json.RawMessage
}

// A manager is one of the entries in managedFields. The objects that one
// template makes have the same fields, and share one copy of them.
type manager struct {
	name, subresource, fields unique.Handle[string]
}

// ownController stands in a manager's fields for the UID of the object's
// controller, which is all that would set them apart. JSON cannot contain it.
const ownController = "\x00"

// An Index says by which link a Store finds its objects.
type Index int

// The links that can be indexed.
const (
	NoIndex Index = iota
	// ByController links to the controlling owner's UID.
	ByController
	// ByClaim links a composite to its claim, as namespace/name.
	ByClaim
	// ByComposite links a claim to its composite's name.
	ByComposite
)

// Decode returns a copy that the caller owns, without managedFields and Applied.
func (o *Object) Decode() *unstructured.Unstructured {
	obj := decode(o.json)
	delete(object.Map(obj, "metadata"), "managedFields")
	object.TakeAnnotation(obj, object.AnnotationApplied)
	return &unstructured.Unstructured{Object: obj}
}

// Owned returns the fields that one of the engine's managers has applied. They are
// shared, and must not be changed.
func (o *Object) Owned(name, subresource string) fieldset.Fields {
	for _, m := range o.managers {
		if m.name.Value() == name && m.subresource.Value() == subresource {
			return o.fieldsOf(m)
		}
	}
	return nil
}

// OwnedAbove reports whether a claim or a parent composite applies the field
// at path.
func (o *Object) OwnedAbove(path ...string) bool {
	for _, m := range o.managers {
		if m.name.Value() != object.ManagerComposite && o.fieldsOf(m).Has(path...) {
			return true
		}
	}
	return false
}

// recentFields holds decoded sets, since a pass asks for the same few many times.
var recentFields = lru.New(128)

// maxRecentFields is the longest set, as text, that is kept decoded. The sets
// outlive passes, so no budget counts them.
const maxRecentFields = 16 << 10

func (o *Object) fieldsOf(m manager) fieldset.Fields {
	key := struct {
		fields     unique.Handle[string]
		controller types.UID
	}{fields: m.fields}
	if strings.Contains(m.fields.Value(), ownController) {
		key.controller = o.Controller
	}
	known, _ := recentFields.Get(key)
	fields, ok := known.(fieldset.Fields)
	if !ok {
		fields = decode([]byte(strings.ReplaceAll(m.fields.Value(), ownController, string(o.Controller))))
		if len(m.fields.Value()) <= maxRecentFields {
			recentFields.Add(key, fields)
		}
	}
	return fields
}
