// Package live is the engine's view of objects whose kinds are known only at
// run time. It shares one watch among everyone who needs the same objects,
// holds them compactly, and folds the response to each write into the view, so
// that a writer never acts on a state older than its own last write.
package live

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/ssa"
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
	Health     Health
	// Link is what the query's Index reads from the object.
	Link string
	// Tenant is the namespace of the object or, for a composite, of the claim
	// that it works for.
	Tenant string
	// Applied is the digest of the last intent that the engine applied.
	Applied string

	json     []byte
	managers []manager
	// handover is what managedFields should become, while one is due.
	handover json.RawMessage
}

type manager struct {
	name, subresource string
	fields            []byte
}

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

// compact consumes u.
func compact(u *unstructured.Unstructured, index Index) (*Object, error) {
	o := &Object{
		Key:             types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()},
		UID:             u.GetUID(),
		ResourceVersion: u.GetResourceVersion(),
		Deleting:        u.GetDeletionTimestamp() != nil,
		Health:          healthOf(u.Object),
		Applied:         resource.TakeAnnotation(u.Object, resource.AnnotationApplied),
	}
	if owner := metav1.GetControllerOfNoCopy(u); owner != nil {
		o.Controller = owner.UID
	}
	o.Tenant = o.Key.Namespace
	switch index {
	case ByController:
		o.Link = string(o.Controller)
	case ByClaim:
		if ref, ok := resource.RefAt(u.Object, "spec", "claimRef"); ok {
			o.Link = ref.Key().String()
		}
		o.Tenant = cmp.Or(o.Tenant, resource.Label(u.Object, resource.LabelClaimNamespace))
	case ByComposite:
		o.Link = resource.String(u.Object, "spec", "resourceRef", "name")
	case NoIndex:
	}

	var err error
	if o.handover, err = planHandover(u.Object); err != nil {
		return nil, err
	}
	if o.managers, err = takeManagers(u.Object); err != nil {
		return nil, err
	}
	o.json, err = json.Marshal(u.Object)
	return o, errors.Wrapf(err, "cannot encode %s", o.Key)
}

// takeManagers removes managedFields and returns the engine's own entries.
func takeManagers(obj map[string]any) ([]manager, error) {
	metadata := resource.Map(obj, "metadata")
	entries, _ := metadata["managedFields"].([]any)
	delete(metadata, "managedFields")

	var ours []manager
	for _, e := range entries {
		entry, _ := e.(map[string]any)
		name := resource.String(entry, "manager")
		if !strings.HasPrefix(name, resource.ManagerPrefix) {
			continue
		}
		fields, err := json.Marshal(entry["fieldsV1"])
		if err != nil {
			return nil, errors.Wrap(err, "cannot encode managed fields")
		}
		ours = append(ours, manager{name: name, subresource: resource.String(entry, "subresource"), fields: fields})
	}
	return ours, nil
}

// Decode returns a copy that the caller owns, without managedFields.
func (o *Object) Decode() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: decode(o.json)}
}

// Owned returns the fields that one of the engine's managers has applied.
func (o *Object) Owned(name, subresource string) ssa.Fields {
	for _, m := range o.managers {
		if m.name == name && m.subresource == subresource {
			return decode(m.fields)
		}
	}
	return nil
}

// OwnedAbove reports whether a claim or a parent composite applies the field
// at path.
func (o *Object) OwnedAbove(path ...string) bool {
	for _, m := range o.managers {
		if m.name != resource.ManagerComposite && ssa.Fields(decode(m.fields)).Has(path...) {
			return true
		}
	}
	return false
}

func decode(data []byte) map[string]any {
	var out map[string]any
	if err := utiljson.Unmarshal(data, &out); err != nil {
		panic(errors.Wrap(err, "cannot decode what this package encoded"))
	}
	return out
}
