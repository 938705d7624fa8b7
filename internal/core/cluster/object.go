package cluster

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/jsonscan"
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
	// Unwatched is set on the last known version of an object that went while its watch was down.
	Unwatched bool
	// Released is set for a composite that has outlived its claim.
	Released bool
	// Health is not read for composed resources.
	Health Health
	// Link is what the query's Index reads from the object.
	Link string
	// External is a second link, which composed resources share if they stand for the same external resource.
	External string
	// FirstUID is set for a restored composite, and is the UID that it had before.
	FirstUID types.UID
	// Tenant is the namespace of the object or, for a composite, of the claim
	// that it works for.
	Tenant string
	// Applied is the digest of the last intent that the engine applied.
	Applied string

	json []byte
	// A claim's or a composite's generation, and its reference to its revision, are held as JSON.
	generation, revision unique.Handle[string]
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

// Links returns the links by which a Store finds the object. Either may be empty.
func (o *Object) Links() [2]string { return [2]string{o.Link, o.External} }

// Decode returns a copy that the caller owns, without managedFields and Applied.
func (o *Object) Decode() *unstructured.Unstructured {
	obj := jsonscan.Object(o.json)
	delete(object.Map(obj, "metadata"), "managedFields")
	object.TakeAnnotation(obj, object.AnnotationApplied)
	return &unstructured.Unstructured{Object: obj}
}

// Document returns a copy with Applied, and with as much of managedFields as the Object holds.
func (o *Object) Document() map[string]any {
	obj := jsonscan.Object(o.json)
	var entries []any
	for operation, managers := range map[string][]manager{"Apply": o.managers, "Update": o.others} {
		for _, m := range managers {
			entries = append(entries, map[string]any{
				"manager": m.name.Value(), "operation": operation, "subresource": m.subresource.Value(),
				"apiVersion": obj["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": map[string]any(o.fieldsOf(m)),
			})
		}
	}
	object.Set(obj, entries, "metadata", "managedFields")
	return obj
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
		fields = jsonscan.Object([]byte(strings.ReplaceAll(m.fields.Value(), ownController, string(o.Controller))))
		if len(m.fields.Value()) <= maxRecentFields {
			recentFields.Add(key, fields)
		}
	}
	return fields
}

// DecodedSize returns about how many bytes a result of Decode takes.
func (o *Object) DecodedSize() int { return budget.MeasureJSON(o.json).Size }

// ReadsAs reports whether two versions have the same content.
func (o *Object) ReadsAs(other *Object) bool { return bytes.Equal(o.json, other.json) }

// Ownership returns an object's managedFields, as one of the engine's managers sees them.
func (o *Object) Ownership(kind Kind, name, subresource string) fieldset.Ownership {
	return fieldset.Ownership{
		Own: o.Owned(name, subresource), Kind: kind.Kind,
		Others: sync.OnceValue(func() []fieldset.Manager {
			var others []fieldset.Manager
			for _, m := range slices.Concat(o.managers, o.others) {
				if m.name.Value() != name || m.subresource.Value() != subresource {
					others = append(others, fieldset.Manager{
						Name: m.name.Value(), Status: m.subresource.Value() == "status", Fields: o.fieldsOf(m),
					})
				}
			}
			return others
		}),
	}
}

// keepManagers copies the entries of managedFields, if the engine or an operation has applied the object.
func (o *Object) keepManagers(entries []entry, index Index) {
	if !slices.ContainsFunc(entries, entry.isEngines) && !slices.ContainsFunc(entries, entry.isOperations) {
		return
	}
	for _, e := range entries {
		fields := string(e.fields)
		switch {
		case index == ByController && string(e.subresource) == "status" && !e.isEngines():
			fields = "{}" // The engine applies no status here, and a provider's is large.
		case o.Controller != "":
			fields = strings.ReplaceAll(fields, string(o.Controller), ownController)
		}
		m := manager{unique.Make(string(e.manager)), unique.Make(string(e.subresource)), unique.Make(fields)}
		if e.isEngines() {
			o.managers = append(o.managers, m)
		} else {
			o.others = append(o.others, m)
		}
	}
}

func (e entry) isEngines() bool { return strings.HasPrefix(string(e.manager), object.ManagerPrefix) }
