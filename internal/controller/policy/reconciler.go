package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const nameAClaim = "name a kind of claim or of namespaced composite"

// Every claim that comes or goes changes the status of a quota, which would start a pass over all the policy's
// quotas. From manyQuotas on, the next pass waits for intervalPerQuota times their number.
const (
	manyQuotas       = 100
	intervalPerQuota = time.Millisecond
)

type reconciler struct {
	registry  *Registry
	loop      *loop.Loop
	reporter  status.Reporter
	discovery rest.Interface
}

// A pass is one reconciliation of one policy.
type pass struct {
	*reconciler
	reads  *loop.Reads
	object *unstructured.Unstructured
	policy *policy.Policy
	wrote  bool
	// after, if positive, is when to look again for a kind that nothing announces.
	after time.Duration
	// quotas is how many ResourceQuotas the policy has.
	quotas int

	// complete and partial hold the resources of the claim types. A class may
	// fill in the fields of the partial ones.
	complete, partial []schema.GroupVersionResource
	// unknown and failed say what is not in force.
	unknown []policy.Problem
	failed  []string
}

func (*reconciler) Forget(context.Context, types.NamespacedName) {}

// Reconcile leaves what a deleted policy generated to the garbage collector.
func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	if stored.Deleting {
		return loop.Result{}, nil
	}
	p := &pass{reconciler: r, reads: reads, object: stored.Decode()}
	err := status.Of(p.serve(ctx)).Err()
	result := loop.Result{Wrote: p.wrote, After: p.after}
	if p.quotas >= manyQuotas {
		result.Hold = time.Duration(p.quotas) * intervalPerQuota
	}
	return result, err
}

func (p *pass) serve(ctx context.Context) error {
	source := &v1alpha1.ClaimPolicy{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.object.Object, source); err != nil {
		return errors.Wrap(err, "cannot read the policy")
	}
	p.policy = p.registry.compile(source)
	if err := p.resolve(ctx); err != nil {
		return err
	}
	if p.policy.Valid(p.unknown) && !equality.Semantic.DeepEqual(source.Status.LastValidSpec, &source.Spec) {
		source.Status.LastValidSpec = &source.Spec
		p.policy = p.registry.compiler.Compile(source)
		if err := p.resolve(ctx); err != nil {
			return err
		}
	}
	if err := p.generate(ctx); err != nil {
		return err
	}
	return p.report(ctx)
}

// resolve finds the resource of each claim type, and the kinds that the cluster lacks.
func (p *pass) resolve(ctx context.Context) error {
	kinds, err := p.clusterKinds(ctx)
	if err != nil {
		return err
	}
	p.complete, p.partial, p.unknown = nil, nil, p.policy.UnknownResources(kinds)
	for i, t := range p.policy.Spec.ClaimTypes {
		kind, at := schema.GroupKind{Group: t.Group, Kind: t.Kind}, field.NewPath("spec", "claimTypes").Index(i)
		if slices.Index(p.policy.Spec.ClaimTypes, t) < i {
			continue
		}
		xrd, err := p.registry.XRD(ctx, kind)
		switch {
		case err != nil:
			return err
		case xrd == nil && i >= len(object.Slice(p.object.Object, "spec", "claimTypes")):
			// It is retained from the last valid spec, and has no field to mend.
		case xrd == nil && !kinds.Has(kind):
			p.unknown = append(p.unknown, kinds.NotFound(kind, at))
		case xrd == nil:
			p.unknown = append(p.unknown,
				policy.Problem{Path: at.String(), Message: fmt.Sprintf("no XRD defines %s: %s", kind, nameAClaim)})
		case t.Kind != xrd.Spec.Names.Kind:
			claims := xrd.ClaimGVK().GroupVersion().WithResource(xrd.Spec.ClaimNames.Plural)
			if xrd.Spec.OfferClasses {
				p.partial = append(p.partial, claims)
			} else {
				p.complete = append(p.complete, claims)
			}
		case xrd.EffectiveScope() == v1.ScopeNamespaced:
			p.complete = append(p.complete, xrd.CompositeGVK().GroupVersion().WithResource(xrd.Spec.Names.Plural))
		default:
			p.unknown = append(p.unknown,
				policy.Problem{Path: at.String(), Message: fmt.Sprintf("%s is cluster-scoped: %s", kind, nameAClaim)})
		}
	}
	return nil
}

func (p *pass) report(ctx context.Context) error {
	fields := map[string]any{"kinds": p.kinds()}
	if last := p.policy.Status.LastValidSpec; last != nil {
		encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(last)
		if err != nil {
			return errors.Wrap(err, "cannot encode the last valid spec")
		}
		fields["lastValidSpec"] = encoded
	}
	ready := p.readiness()
	update := status.Update{Condition: ready, Event: status.Event{Warning: true, Reason: ready.Reason, Action: "Enforce"}}
	var failure error
	if len(p.failed) > 0 {
		// This is retried, as no watch tells when another's object is out of the way.
		failure = errors.New(p.failed[0])
	}
	subject := status.Unstructured(p.loop.Objects, p.object, fields)
	result, err := p.reporter.Report(ctx, subject, status.Of(failure), update)
	p.wrote = p.wrote || result.Wrote
	return err
}

func (p *pass) readiness() object.Condition {
	invalid := lines(p.policy.Problems)
	slices.Sort(p.failed)
	message := "Not in force: " + strings.Join(slices.Concat(invalid, p.failed, lines(p.unknown)), "; ")
	if retained := p.policy.Retained; len(retained) > 0 {
		message = "What the edit took out of " + strings.Join(retained, " and ") + " stays in force. " + message
	}
	if p.policy.BlocksNewClaims {
		message = "New claims wait. " + message
	}
	switch {
	case len(invalid) > 0:
		return object.Unready(v1alpha1.ReasonInvalid, message)
	case len(p.failed) > 0:
		return object.Unready(v1alpha1.ReasonNotGenerated, message)
	case len(p.unknown) > 0:
		return object.Unready(v1alpha1.ReasonUnknownKind, message)
	}
	return object.Available()
}

func lines(problems []policy.Problem) []string {
	var out []string
	for _, problem := range problems {
		out = append(out, problem.String())
	}
	return out
}

func (p *pass) kinds() string {
	var kinds []string
	for _, t := range p.policy.Spec.ClaimTypes {
		kinds = append(kinds, t.Kind)
	}
	if len(kinds) == 0 {
		return "*"
	}
	return strings.Join(kinds, ",")
}
