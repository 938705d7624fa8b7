// Package usage keeps the objects that Usages name from being deleted. It marks
// them, and an admission policy refuses to delete what is marked.
package usage

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// Kinds are the kinds of Usage, at their stored versions.
var Kinds = []schema.GroupVersionKind{protection.UsageGVK, protection.ClusterUsageGVK, v1alpha1.UsageGVK}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, watches *cache.Manager) error {
	holders := newHolderIndex()
	for _, kind := range Kinds {
		build := func(l *loop.Loop) loop.Reconciler {
			r := &reconciler{kind: kind, loop: l, watches: watches, holders: holders}
			// No Usage may release an object before those of every kind are known.
			for _, gvk := range Kinds {
				r.all = append(r.all, l.Watch(cluster.Query{GVK: gvk}, func(_, _ *cluster.Object) {}))
			}
			return r
		}
		log := mgr.GetLogger().WithName("usage").WithValues("kind", kind.GroupKind().String())
		if err := loop.Add(mgr, watches, cluster.Query{GVK: kind}, log, build); err != nil {
			return err
		}
	}
	return nil
}
