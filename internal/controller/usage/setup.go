// Package usage keeps the objects that Usages name from being deleted. It marks
// them, and an admission policy refuses to delete what is marked.
package usage

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
)

// kinds are the kinds of Usage, at their stored versions.
var kinds = []schema.GroupVersionKind{protection.UsageGVK, protection.ClusterUsageGVK, v1alpha1.UsageGVK}

// IsUsage reports whether gk is one of the kinds of Usage.
func IsUsage(gk schema.GroupKind) bool {
	return slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == gk })
}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, hub *live.Hub) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return run(ctx, hub, mgr.GetLogger().WithName("usage"))
	}))
}

func run(ctx context.Context, hub *live.Hub, log logr.Logger) error {
	ledger := newLedger()
	janitor := &janitor{ctx: ctx, hub: hub, ledger: ledger, log: log}
	runner := engine.NewRunner(hub, engine.Role{
		Query: func(d *v1.CompositeResourceDefinition) live.Query { return live.Query{GVK: d.CompositeGVK()} },
		New: func(l *engine.Loop) engine.Reconciler {
			r := &reconciler{loop: l, ledger: ledger, janitor: janitor}
			// No Usage may release an object before those of every kind are known.
			for _, gvk := range kinds {
				r.all = append(r.all, l.Watch(live.Query{GVK: gvk}, func(_, _ *live.Object) {}))
			}
			return r
		},
	}, log)
	defer runner.Close()

	for _, gvk := range kinds {
		// A loop whose watches do not work yet goes on trying.
		if err := runner.Ensure(ctx, definitionOf(gvk)); err != nil && ctx.Err() == nil && !errors.Is(err, live.ErrLoading) {
			log.Info("Cannot watch Usages yet", "kind", gvk.GroupKind().String(), "error", err.Error())
		}
	}
	<-ctx.Done()
	return nil
}

// definitionOf describes a kind in the form in which a Runner takes it.
func definitionOf(gvk schema.GroupVersionKind) *v1.CompositeResourceDefinition {
	plural := strings.ToLower(gvk.Kind) + "s"
	return &v1.CompositeResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + gvk.Group},
		Spec: v1.CompositeResourceDefinitionSpec{
			Group: gvk.Group,
			Names: extv1.CustomResourceDefinitionNames{Kind: gvk.Kind, Plural: plural},
			Versions: []v1.CompositeResourceDefinitionVersion{{
				Name: gvk.Version, Served: true, Referenceable: true,
				Schema: &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: []byte(`{"type":"object"}`)}},
			}},
		},
	}
}
