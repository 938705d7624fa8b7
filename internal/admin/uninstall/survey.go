package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/admin/install"
	"github.com/tenon-dev/tenon/internal/admin/takeover"
	"github.com/tenon-dev/tenon/internal/core/object"
)

var crds = query{resource: extv1.SchemeGroupVersion.WithResource("customresourcedefinitions")}

// stageOf says when the objects of Tenon's kinds go. Those of other kinds have
// owners, and no finalizers.
var stageOf = map[string]int{
	"Binding": stageBindings, "Instance": stageInstances,
	"Usage": stageUsages, "ClusterUsage": stageUsages,
	"Broker": stageBrokers, "ClaimPolicy": stageBrokers,
	"CompositeResourceDefinition": stageDefinitions,
	"Composition":                 stageCompositions, "EnvironmentConfig": stageCompositions, "Function": stageCompositions,
}

// crossplaneCRD is one that only Crossplane installs.
const crossplaneCRD = "providers.pkg.crossplane.io"

// A survey is one reading of the cluster.
type survey struct {
	*Cluster
	plan *Plan

	// crossplane is Crossplane's leader. It may be installed and have none.
	crossplane          *takeover.Leader
	crossplaneInstalled bool

	crds map[string]*metav1.PartialObjectMetadata
	// found holds the objects of Tenon's kinds, by stage.
	found [stageCount][]found
	// composites holds each one's view, by UID.
	composites map[types.UID]object.Composite
	// going holds the IDs of the infrastructure that the plan deletes.
	going  map[string]bool
	listed map[types.UID]bool
}

// found is an object, and the query that gave it.
type found struct {
	*unstructured.Unstructured
	source query
}

func (f found) ref() object.Ref { return object.RefTo(f.Object) }

// Survey reads the cluster, and writes nothing.
func (c *Cluster) Survey(ctx context.Context) (*Plan, error) {
	s := &survey{
		Cluster: c, plan: newPlan(), crds: map[string]*metav1.PartialObjectMetadata{},
		composites: map[types.UID]object.Composite{}, going: map[string]bool{}, listed: map[types.UID]bool{},
	}
	for _, step := range []func(context.Context) error{
		s.readEngines, s.readOwnKinds, s.readDefinedKinds, s.readResources, s.readSupport, s.readRoles, s.readLeases,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	s.planObjects()
	s.checkUsages()
	s.checkEngine()
	s.plan.sort()
	return s.plan, nil
}

func (s *survey) readEngines(ctx context.Context) error {
	all, err := s.listMetadata(ctx, crds)
	if err != nil {
		return err
	}
	for _, crd := range all {
		s.crds[crd.Name] = crd
	}
	tenon, err := takeover.FindLeader(ctx, s.config, takeover.TenonLease)
	if err != nil {
		return err
	}
	if tenon != nil {
		s.plan.Engine = tenon.String()
	}
	if s.crossplane, err = takeover.FindLeader(ctx, s.config, takeover.CrossplaneLease); err != nil {
		return err
	}
	left, err := s.listMetadata(ctx, query{resource: leases, fields: "metadata.name=" + takeover.CrossplaneLease})
	s.crossplaneInstalled = len(left) > 0 || s.crds[crossplaneCRD] != nil
	switch {
	case s.crossplane != nil:
		s.keep("Crossplane", "it is running, so claims, composites, XRDs, Compositions, Functions, Usages and their CRDs are its own")
	case s.crossplaneInstalled:
		s.keep("Crossplane", "it is still installed, so the CRDs that it shares with Tenon stay")
	}
	return err
}

// shared reports whether Crossplane serves an API group too.
func shared(group string) bool { return strings.HasSuffix(group, ".crossplane.io") }

func (s *survey) readOwnKinds(ctx context.Context) error {
	own, err := install.CRDs()
	if err != nil {
		return err
	}
	for _, want := range own {
		live, isShared := s.crds[want.GetName()], shared(object.String(want.Object, "spec", "group"))
		if live == nil || isShared && s.crossplane != nil {
			continue
		}
		if !isShared || !s.crossplaneInstalled {
			s.add(stageCRDs, describe(live, "CustomResourceDefinition", crds))
		}
		stage, ok := stageOf[object.String(want.Object, "spec", "names", "kind")]
		if !ok {
			continue
		}
		objects, err := s.objectsOf(ctx, live.Name)
		if err != nil {
			return err
		}
		s.found[stage] = append(s.found[stage], objects...)
	}
	return nil
}

// objectsOf returns a CRD's objects. It prefers the storage version, which needs
// no conversion webhook.
func (s *survey) objectsOf(ctx context.Context, name string) ([]found, error) {
	matches, err := s.list(ctx, query{resource: crds.resource, fields: "metadata.name=" + name})
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	crd := matches[0].Object
	q := query{resource: schema.ParseGroupResource(name).WithVersion("")}
	for _, v := range object.Slice(crd, "spec", "versions") {
		if version, _ := v.(map[string]any); version["served"] == true && (version["storage"] == true || q.resource.Version == "") {
			q.resource.Version = object.String(version, "name")
		}
	}
	if q.resource.Version == "" {
		return nil, errors.Errorf("cannot tell whether CRD %s has objects: it serves no version", name)
	}
	objects, err := s.list(ctx, q)
	all := make([]found, len(objects))
	for i, o := range objects {
		all[i] = found{o, q}
	}
	return all, err
}

// checkEngine blocks what only a running engine can finish. What Crossplane may
// come back for is among that, finalizers or not.
func (s *survey) checkEngine() {
	var waiting []string
	for stage, objects := range s.found {
		for _, o := range objects {
			if stage <= stageClaims || len(o.GetFinalizers()) > 0 || s.crossplaneInstalled && shared(o.GroupVersionKind().Group) {
				waiting = append(waiting, o.ref().String())
			}
		}
	}
	slices.Sort(waiting)
	switch {
	case len(waiting) == 0:
	case s.crossplane != nil:
		s.block("Engine", "Crossplane is running, and only Tenon can finish deleting %s: stop Crossplane, start Tenon, and delete those first", some(waiting))
	case s.plan.Engine == "" && !s.EngineRuns:
		advice := "start it again. If it runs without leader election, add --engine-running"
		if s.crossplaneInstalled {
			advice += ". To leave them to Crossplane, start that instead"
		}
		s.block("Engine", "none holds the Lease %s, and it takes one to delete %s: %s", takeover.TenonLease, some(waiting), advice)
	}
}

// some names the first few.
func some(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

func describe(o metav1.Object, kind string, source query) Object {
	return Object{
		APIVersion: source.resource.GroupVersion().String(), Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName(),
		uid: o.GetUID(), source: source,
	}
}

// add puts an object in a stage, unless it is in one.
func (s *survey) add(stage int, o Object) {
	if !s.listed[o.uid] {
		s.listed[o.uid] = true
		s.plan.Stages[stage].Objects = append(s.plan.Stages[stage].Objects, o)
	}
}

func (s *survey) keep(about, message string) {
	s.plan.Kept = append(s.plan.Kept, Note{about, message})
}

func (s *survey) block(about, format string, args ...any) {
	s.plan.Blockers = append(s.plan.Blockers, Note{about, fmt.Sprintf(format, args...)})
}
