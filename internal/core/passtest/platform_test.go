package passtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
)

func (w *world) platform() *platform.Platform {
	return platform.New(w, selection.Selector{Source: w, Verb: "create"})
}

func (w *world) XRD(_ context.Context, kind schema.GroupKind) (*v1.CompositeResourceDefinition, error) {
	if kind.Group != claimRef.GVK().Group {
		return nil, nil
	}
	return w.def.CompositeResourceDefinition, nil
}

func (w *world) XRDs(context.Context) ([]*v1.CompositeResourceDefinition, error) {
	return []*v1.CompositeResourceDefinition{w.def.CompositeResourceDefinition}, nil
}

func (w *world) Policies(context.Context) (platform.Set, error) { return w.policies, nil }

func (w *world) Composition(_ context.Context, name string) (*v1.Composition, error) {
	return w.compositions[name], nil
}

func (w *world) Compositions(context.Context, schema.GroupKind) (all []v1.Composition, _ error) {
	for _, comp := range w.compositions {
		all = append(all, *comp)
	}
	return all, nil
}

func (w *world) Revision(_ context.Context, name string) (*v1.CompositionRevision, error) {
	for _, all := range w.revisions {
		for i := range slices.Backward(all) {
			if all[i].Name == name {
				return &all[i], nil
			}
		}
	}
	return nil, nil
}

func (w *world) Revisions(_ context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	latest := revision.Of(comp)
	revision.MarkReturn(latest, w.revisions[comp.Name])
	latest.Spec.Revision = int64(len(w.revisions[comp.Name]))
	return []v1.CompositionRevision{*latest}, nil
}

func (*world) Program(rev *v1.CompositionRevision) (*pipeline.Program, error) {
	return pipeline.CompileRevision(rev, &pipeline.Functions{})
}

func (*world) Types(schema.GroupVersionKind) managedfields.TypeConverter { return nil }

func (*world) Prune(map[string]any) []string { return nil }

func (*world) Reported(obj, _ map[string]any) map[string]any { return obj }

func (w *world) Admit(obj map[string]any, write memory.Write) error {
	name := object.KeyOf(obj).Name
	if write == memory.Applied {
		w.applies[name]++
	}
	if w.refuse[name] || w.refuseApply[name] && write == memory.Applied {
		return errors.New("admission says no")
	}
	if object.Value(obj, "metadata", "creationTimestamp") == nil {
		w.created++
		object.Set(obj, fmt.Sprintf("uid-%d", w.created), "metadata", "uid")
		object.Set(obj, w.clock.Now().Format(time.RFC3339), "metadata", "creationTimestamp")
	}
	return nil
}

// emptyBase has kinds, and no objects.
type emptyBase struct{}

func (emptyBase) Kind(q cluster.Query) (cluster.Kind, error) {
	return cluster.Kind{
		Namespaced: q.GVK != compositeRef.GVK() && q.GVK.Kind != "Namespace" && q.GVK.Kind != "XWidgetClass",
		Composes:   q.GVK.Group == claimRef.GVK().Group,
	}, nil
}

func (emptyBase) Served(gvk schema.GroupVersionKind) schema.GroupVersionKind { return gvk }

func (emptyBase) Find(cluster.Query, types.NamespacedName) (*memory.Record, error) { return nil, nil }

func (emptyBase) List(cluster.Query) ([]*cluster.Object, error) { return nil, nil }

func (emptyBase) Linked(cluster.Query, string) []*cluster.Object { return nil }
