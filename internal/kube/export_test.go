package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// WalkerOf returns a Walker that has already read some objects, and has no server to
// ask for more. failure gives the error, if any, that the read of an object ended in.
func WalkerOf(
	kinds *Kinds, objects []*unstructured.Unstructured, failure func(*unstructured.Unstructured) error,
) *Walker {
	w := (&Client{kinds: kinds, discovered: time.Now().Add(time.Hour)}).NewWalker()
	for _, role := range []Role{RoleServiceClass, RoleServicePlan} {
		k, _ := kinds.Find(catalogRef(role, "").GVK())
		w.source(k, "").all = &listing{}
	}
	for _, obj := range objects {
		k, _ := kinds.Find(obj.GroupVersionKind())
		s, r := w.source(k, obj.GetNamespace()), &read{object: obj}
		if err := failure(obj); err != nil {
			r = &read{err: err}
		}
		s.objects[obj.GetName()] = r
		switch {
		case s.all == nil:
		case r.err != nil:
			s.all = &listing{err: r.err}
		default:
			s.all.items = append(s.all.items, obj)
		}
	}
	return w
}
