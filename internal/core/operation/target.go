package operation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// The queries of the controllers.
var (
	Operations = cluster.Query{GVK: ops.OperationGVK, Index: cluster.ByController}
	Actions    = cluster.Query{GVK: tenon.ActionGVK}
	ActionRuns = cluster.Query{GVK: tenon.ActionRunGVK}
)

// A target is what an action runs on. Its methods take nil for an Operation, which has no such bounds.
type target struct {
	// claim is the composite if that is namespaced.
	claim, composite step.Object
	parameters       map[string]any
	// run is the ActionRun's metadata.
	run map[string]any
}

func (t *target) asComposite() object.Composite {
	if t == nil {
		return object.AsComposite(step.Object{})
	}
	return object.AsComposite(t.composite)
}

// namespace returns the one that the pipeline cannot leave, or "".
func (t *target) namespace() string { return t.asComposite().GetNamespace() }

// includes reports whether an ID is the claim's or the composite's.
func (t *target) includes(id string) bool {
	return id == object.RefTo(t.composite).ID() || id == object.RefTo(t.claim).ID()
}

// mayChange says why an action must leave an existing object alone. A tenant may have chosen its name.
func (t *target) mayChange(existing *cluster.Object, w write) error {
	if t == nil {
		return nil
	}
	if existing.Controller == t.asComposite().GetUID() || t.includes(w.ref.ID()) {
		return nil
	}
	// A pipeline may copy a tenant's map into its annotations.
	mentions := func(s string) bool { return strings.Contains(s, object.AnnotationAdopt) }
	fromTenant := object.AnyString([]any{t.parameters, t.run, t.claim["spec"], t.claim["metadata"]}, true, mentions)
	if existing.Controller == "" && object.Annotation(w.intent, object.AnnotationAdopt) == "true" && !fromTenant {
		return nil
	}
	return finalf(ops.ReasonError, "%s already exists, and is not part of %s: run the action with another name for it",
		w.ref, object.RefTo(t.claim))
}

func (p *pass) prepareAction(ctx context.Context) error {
	var spec tenon.ActionRunSpec
	if err := decode(object.Map(p.Object, "spec"), &spec); err != nil {
		return err
	}
	source, err := p.findAction(ctx, spec.ActionRef.Name)
	if err != nil {
		return err
	}
	p.spec = source.Spec.OperationSpec
	action, err := p.compileAction(ctx, source, p.holdingFunctions())
	if err != nil {
		return p.invalid(ops.ReasonInvalidPipeline, errors.Wrapf(err, "Action %s is not valid", source.Name))
	}
	p.program, p.target = action.Program, &target{run: object.Map(p.Object, "metadata")}
	if p.target.parameters, err = action.Parameters.Resolve(ctx, spec.Parameters); err != nil {
		return finalf(tenon.ReasonInvalid, "%v", err)
	}
	key := types.NamespacedName{Namespace: p.GetNamespace(), Name: spec.ClaimRef.Name}
	if err := p.findClaim(ctx, object.NewRef(action.Claim, key)); err != nil {
		return err
	}
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	if err := p.findComposite(ctx, source.Spec.CompositeTypeRef.Kind); err != nil {
		return err
	}
	return p.checkConversion(ctx)
}

// checkConversion keeps from an action the values that a Composition of its version would not be shown either.
func (p *pass) checkConversion(ctx context.Context) error {
	ref := object.RefTo(p.target.composite)
	definition, err := p.Platform.XRD(ctx, ref.GVK().GroupKind())
	if err != nil || definition == nil || definition.CompositeGVK() == ref.GVK() || !definition.Spec.DeclaresChanges() {
		return err
	}
	compiled, err := p.Platform.Definition(definition)
	if err != nil || compiled.Converter == nil {
		return err
	}
	stored, _, err := compiled.Converter.Convert(p.target.composite, definition.CompositeGVK().Version)
	if err == nil {
		_, err = compiled.Converter.ForSteps(ctx, stored, ref.GVK().Version)
	}
	if err != nil {
		return finalf(tenon.ReasonInvalid, "%s: %v", object.RefTo(p.target.claim), err)
	}
	return nil
}

func (p *pass) findAction(ctx context.Context, name string) (*tenon.Action, error) {
	key := types.NamespacedName{Name: name}
	stored, store, err := p.cluster.Get(Actions, key)
	if stored == nil && err == nil {
		stored, err = store.Fetch(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	if stored != nil {
		a := &tenon.Action{}
		return a, decode(stored.Decode().Object, a)
	}
	action, resource := SplitName(name)
	var others []string
	for _, o := range store.List() {
		if other, of := SplitName(o.Key.Name); of == resource {
			others = append(others, other)
		}
	}
	if slices.Sort(others); len(others) == 0 {
		return nil, finalf(tenon.ReasonInvalid, "%s have no actions", resource)
	}
	return nil, finalf(tenon.ReasonInvalid, "%s have no action %q: use %s",
		resource, action, text.Series(others, "or", len(others)))
}

func (p *pass) findClaim(ctx context.Context, ref object.Ref) error {
	stored, err := p.get(ctx, ref)
	switch {
	case err != nil:
		return errors.Wrapf(err, "cannot read %s", ref)
	case stored == nil && p.status.ClaimUID == "":
		return finalf(tenon.ReasonInvalid, "%s does not exist: name another in spec.claimRef", ref)
	case stored == nil, stored.Deleting, p.status.ClaimUID != "" && p.status.ClaimUID != stored.UID:
		return finalf(ops.ReasonError, "%s was deleted", ref)
	}
	p.status.ClaimUID, p.target.claim = stored.UID, p.visible(stored)
	return nil
}

// findComposite takes the composite's word for the binding, since a claim's author can name any composite.
func (p *pass) findComposite(ctx context.Context, kind string) error {
	claim := object.RefTo(p.target.claim)
	if claim.Kind == kind {
		p.target.composite = p.target.claim
		return nil
	}
	named, _ := object.RefAt(p.target.claim, "spec", object.FieldResourceRef)
	if named.Name != "" && cluster.ValidKey(named.Key()) {
		ref := object.Ref{APIVersion: claim.APIVersion, Kind: kind, Name: named.Name}
		stored, err := p.get(ctx, ref)
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", ref)
		}
		if stored != nil && !stored.Deleting && !stored.Released {
			p.target.composite = p.visible(stored)
		}
	}
	if bound, _ := object.RefAt(p.target.composite, "spec", object.FieldClaimRef); bound.ID() != claim.ID() {
		return Waitingf("Waiting for %s to have a composite", claim)
	}
	return nil
}

// takeTurn lets one run at a time work on a claim, the oldest first.
func (p *pass) takeTurn(ctx context.Context) error {
	if p.status.StartTime != nil {
		return nil
	}
	p.turns.Lock()
	defer p.turns.Unlock()
	if ahead := p.runAhead(); ahead != nil {
		// Reading it has this run woken when it changes.
		if now, _, err := p.cluster.Get(ActionRuns, ahead.Key); err != nil || now == nil ||
			now.ResourceVersion != ahead.ResourceVersion {
			return cmp.Or(err, cluster.ErrStale)
		}
		return Waitingf("Waiting for ActionRun %s to finish", ahead.Key.Name)
	}
	p.start()
	p.set(unfinished(ops.ReasonRunning, ""))
	return p.saveStatus(ctx, &p.status)
}

// runAhead returns an unfinished run on the same claim that has started or is older, or nil. Of several, it returns
// the last in line.
func (p *pass) runAhead() (ahead *cluster.Object) {
	subject := func(run map[string]any) string {
		_, resource := SplitName(object.String(run, "spec", "actionRef", "name"))
		return resource + "/" + object.String(run, "spec", "claimRef", "name")
	}
	place := func(run map[string]any) string {
		if object.Value(run, "status", "startTime") != nil {
			return object.KeyOf(run).Name
		}
		return "~" + object.String(run, "metadata", "creationTimestamp") + object.KeyOf(run).Name
	}
	last := ""
	for _, o := range p.store.OfTenant(p.GetNamespace()) {
		if o.Deleting || !o.Mentions(object.KeyOf(p.target.claim).Name) {
			continue
		}
		run := o.Decode().Object
		if at := place(run); !Finished(run) && subject(run) == subject(p.Object) && last < at && at < place(p.Object) {
			ahead, last = o, at
		}
	}
	return ahead
}
