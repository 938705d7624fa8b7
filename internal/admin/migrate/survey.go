// Package migrate tells what a move between Crossplane and Tenon would change,
// and prepares a cluster for the way back.
package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/admin/takeover"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
)

var (
	definitions  = v1.GroupVersion.WithResource("compositeresourcedefinitions")
	compositions = v1.GroupVersion.WithResource("compositions")
	revisions    = v1.GroupVersion.WithResource("compositionrevisions")
	functions    = pkgv1.GroupVersion.WithResource("functions")
)

// A Finding is one thing to know about one object, or about a whole kind.
type Finding struct {
	Kind string `json:"kind"`
	// Name is NAMESPACE/NAME for a namespaced object, and empty for a whole kind.
	Name    string `json:"name,omitempty"`
	Message string `json:"message"`
	// Blocking marks what has to be dealt with before the move.
	Blocking bool `json:"blocking,omitempty"`
}

// Blocking counts the findings that stand in the way.
func Blocking(findings []Finding) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Blocking }))
}

func sortFindings(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Message, b.Message))
	})
}

// A survey is what a cluster holds of the kinds that both engines serve.
type survey struct {
	cfg    *rest.Config
	client dynamic.Interface

	definitions  []v1.CompositeResourceDefinition
	compositions []v1.Composition
	revisions    []v1.CompositionRevision
	functions    map[string]*pkgv1.Function
	instances    []instance
}

// An instance is the little that matters of a claim or composite.
type instance struct {
	resource schema.GroupVersionResource
	ref      object.Ref
	// revision is the one that a composite runs.
	revision   string
	publishes  bool
	conditions object.Conditions
}

// A program is a Composition, or an older revision that a composite still runs.
type program struct {
	kind, name string
	spec       *v1.CompositionSpec
}

func newSurvey(ctx context.Context, cfg *rest.Config) (*survey, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.WarningHandler = -1, rest.NoWarnings{} // Reading a deprecated kind is the point.
	client, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	s := &survey{cfg: cfg, client: client, functions: map[string]*pkgv1.Function{}}
	if s.definitions, err = listAs[v1.CompositeResourceDefinition](ctx, s, definitions); err != nil {
		return nil, err
	}
	if s.compositions, err = listAs[v1.Composition](ctx, s, compositions); err != nil {
		return nil, err
	}
	if s.revisions, err = listAs[v1.CompositionRevision](ctx, s, revisions); err != nil {
		return nil, err
	}
	fns, err := listAs[pkgv1.Function](ctx, s, functions)
	if err != nil {
		return nil, err
	}
	for i := range fns {
		s.functions[fns[i].Name] = &fns[i]
	}
	for i := range s.definitions {
		if err := s.readInstances(ctx, &s.definitions[i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) readInstances(ctx context.Context, xrd *v1.CompositeResourceDefinition) error {
	version := xrd.CompositeGVK().GroupVersion()
	if version.Version == "" {
		return nil // An XRD without a referenceable version has no CRD.
	}
	plurals := []string{xrd.Spec.Names.Plural}
	if xrd.OffersClaim() {
		plurals = append(plurals, xrd.Spec.ClaimNames.Plural)
	}
	for _, plural := range plurals {
		gvr := version.WithResource(plural)
		err := s.each(ctx, gvr, "", func(u *unstructured.Unstructured) error {
			in := instance{resource: gvr, ref: object.RefTo(u.Object), publishes: connection.PublishesToStore(u.Object), conditions: object.ConditionsOf(u.Object)}
			if plural == xrd.Spec.Names.Plural {
				in.revision = object.Composite{Unstructured: u, Modern: xrd.EffectiveScope() != v1.ScopeLegacyCluster}.Choice().Revision
			}
			s.instances = append(s.instances, in)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// programs returns what composites run, or would.
func (s *survey) programs() []program {
	var out []program
	for i := range s.compositions {
		out = append(out, program{v1.CompositionGVK.Kind, s.compositions[i].Name, &s.compositions[i].Spec})
	}
	used, highest := map[string]bool{}, map[string]int64{}
	for _, in := range s.instances {
		used[in.revision] = true
	}
	for i := range s.revisions {
		of := s.revisions[i].Labels[v1.LabelCompositionName]
		highest[of] = max(highest[of], s.revisions[i].Spec.Revision)
	}
	for i := range s.revisions {
		if rev := &s.revisions[i]; used[rev.Name] && rev.Spec.Revision < highest[rev.Labels[v1.LabelCompositionName]] {
			out = append(out, program{"CompositionRevision", rev.Name, &rev.Spec.CompositionSpec})
		}
	}
	return out
}

// calls returns the names of the functions that a program calls, each once.
func (p program) calls() []string {
	if p.spec.EffectiveMode() != v1.CompositionModePipeline {
		return nil
	}
	var names []string
	for _, step := range p.spec.Pipeline {
		names = append(names, step.FunctionRef.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// each visits the objects of a kind. One that is not served has none.
func (s *survey) each(ctx context.Context, gvr schema.GroupVersionResource, selector string, visit func(*unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return s.client.Resource(gvr).List(ctx, o)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(o runtime.Object) error {
		u, _ := o.(*unstructured.Unstructured)
		return visit(u)
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrapf(err, "cannot list %s", gvr.GroupResource())
}

// refs returns the objects of a kind.
func (s *survey) refs(ctx context.Context, gvr schema.GroupVersionResource, selector string) ([]object.Ref, error) {
	var out []object.Ref
	err := s.each(ctx, gvr, selector, func(u *unstructured.Unstructured) error {
		out = append(out, object.RefTo(u.Object))
		return nil
	})
	return out, err
}

func listAs[T any](ctx context.Context, s *survey, gvr schema.GroupVersionResource) ([]T, error) {
	var out []T
	err := s.each(ctx, gvr, "", func(u *unstructured.Unstructured) error {
		var typed T
		encoded, err := u.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(encoded, &typed)
		}
		out = append(out, typed)
		return errors.Wrapf(err, "%s is malformed", u.GetName())
	})
	return out, err
}

// leaderFindings reports the live holder of an engine's lease.
func (s *survey) leaderFindings(ctx context.Context, lease, engine string) ([]Finding, error) {
	leader, err := takeover.FindLeader(ctx, s.cfg, lease)
	switch {
	case apierrors.IsForbidden(err):
		return []Finding{{Kind: "Lease", Name: lease, Message: "you may not list Leases, so make sure yourself that " + engine + " is stopped"}}, nil
	case err != nil || leader == nil:
		return nil, err
	}
	message := engine + " is running, and a cluster runs one engine: stop it before the move (" + leader.String() + ")"
	return []Finding{{Kind: "Lease", Name: leader.Namespace + "/" + lease, Message: message, Blocking: true}}, nil
}

func nameOf(ref object.Ref) string {
	if ref.Namespace == "" {
		return ref.Name
	}
	return ref.Key().String()
}
