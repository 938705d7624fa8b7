package render

import (
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// Observe adds to the Input some objects as a cluster or an earlier render has
// them. Those with a resource name are its composed resources; a nested
// composite's are told by their owner references. The rest merely exist, as a
// connection Secret does.
func (in *Input) Observe(docs []manifest.Document) error {
	if in.Observed == nil {
		in.Observed = map[string]Object{}
	}
	byID := map[string]Object{}
	for _, doc := range docs {
		byID[object.RefTo(doc.Object.Object).ID()] = doc.Object.Object
	}
	for _, doc := range docs {
		obj := doc.Object.Object
		in.Objects = append(in.Objects, obj)
		// A composite has its claim's annotations, but is not itself the resource.
		if _, bound := object.RefAt(obj, "spec", object.FieldClaimRef); bound && controllerOf(obj) == nil && object.Label(obj, object.LabelClaimName) != "" {
			continue
		}
		path := pathOf(obj, byID)
		if path == "" {
			continue
		}
		if other := in.Observed[path]; other != nil {
			return errors.Errorf("%s: %s is also resource %q: give one of them another annotation %s", doc, object.RefTo(other), path, object.AnnotationResourceName)
		}
		in.Observed[path] = obj
	}
	return nil
}

// pathOf returns "" for an object without a resource name.
func pathOf(obj Object, byID map[string]Object) string {
	path := object.Annotation(obj, object.AnnotationResourceName)
	if path == "" {
		return ""
	}
	// The count ends a cycle of owners.
	for range len(byID) {
		owner, _ := object.RefAt(controllerOf(obj))
		parent := byID[owner.ID()]
		if owner.Namespace = object.KeyOf(obj).Namespace; parent == nil {
			parent = byID[owner.ID()]
		}
		if claim, bound := object.RefAt(parent, "spec", object.FieldClaimRef); bound && byID[claim.ID()] != nil {
			parent = byID[claim.ID()]
		}
		name := object.Annotation(parent, object.AnnotationResourceName)
		if name == "" {
			break
		}
		obj, path = parent, name+"/"+path
	}
	return path
}
