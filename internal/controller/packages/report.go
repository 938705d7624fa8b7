package packages

import (
	"cmp"
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// health has what is wrong with a running revision.
type health struct{ objects, runtime error }

// healthCondition is Unknown while something is only awaited. While pods start, it is False with the reason Waiting.
func healthCondition(t xpv2.ConditionType, err error) status.Update {
	o := status.Of(err)
	c := o.Condition(string(t))
	switch o.State {
	case status.Done:
		c.Reason = string(pkgv1.ReasonHealthy)
	case status.Waiting:
		c.Status, c.Reason = object.Unknown, string(pkgv1.ReasonUnknownHealth)
	case status.Retry, status.Terminal:
		if o.Reason != object.ReasonWaiting {
			c.Reason = string(pkgv1.ReasonUnhealthy)
		}
	}
	return status.Update{Condition: c}
}

// report sets Installed, which says whether spec.package is in effect, and Healthy, which is about whichever revision
// is. The controller of functions sets their Healthy.
func (p *pass) report(ctx context.Context, pk *pkg, h health) error {
	problem := pk.problem
	if problem == nil && pk.running != pk.current {
		problem = status.Waitingf(string(pkgv1.ReasonInactive), "spec.revisionActivationPolicy is Manual: "+
			"to install %s, set the spec.desiredState of %s to Active", pk.Spec.Package, pk.current)
	}
	o := status.Of(problem)
	installed := status.Update{Condition: o.Condition(string(pkgv1.TypeInstalled))}
	switch {
	case problem == nil:
		installed.Reason = string(pkgv1.ReasonActive)
		if pk.Spec.ControllerConfigRef != nil {
			installed.Message = "spec.controllerConfigRef is ignored: move its settings to a DeploymentRuntimeConfig"
		}
	case o.Reason != string(pkgv1.ReasonUnpacking):
		installed.Reason = string(pkgv1.ReasonInactive)
	}
	if problem != nil && pk.running != nil && !pk.replaced() {
		installed.Message += ". " + pk.running.Spec.Image + " stays in effect"
	}
	if o.Failed() {
		installed.Event = status.Event{Warning: true, Reason: "InstallPackage", Action: "Install"}
	}

	if pk.target != nil && pk.target != pk.running && pk.problem != nil && !pk.target.paused() {
		if err := p.reportRevision(ctx, pk.target, healthCondition(pkgv1.TypeRevisionHealthy, pk.problem)); err != nil {
			return err
		}
	}
	verdict := problem
	if pk.running != nil && !pk.replaced() {
		h.objects = cmp.Or(h.objects, p.checkDependencies(pk.running))
		if verdict = cmp.Or(h.objects, h.runtime); status.Of(h.runtime).Failed() && !status.Of(verdict).Failed() {
			verdict = h.runtime
		}
		if err := p.reportRunning(ctx, pk, h); err != nil {
			return err
		}
	}
	if pk.kind == functions {
		return p.saveStatus(ctx, pk, append(unsynced(problem, pk.functionHealth()), installed)...)
	}
	healthy := healthCondition(pkgv1.TypeHealthy, verdict)
	if pk.running != nil && healthy.Status == object.False {
		healthy.Event = status.Event{Warning: true, Reason: "UnhealthyPackage", Action: "Check"}
	}
	return p.saveStatus(ctx, pk, append(unsynced(problem, verdict), installed, healthy)...)
}

// unsynced returns a False Synced condition for the first failure, if there is one. Installed alone does
// not tell a failed upgrade from one that is under way.
func unsynced(problems ...error) []status.Update {
	for _, err := range problems {
		if o := status.Of(err); o.Failed() && o.Reason != object.ReasonWaiting {
			return []status.Update{{Condition: o.Synced()}}
		}
	}
	return nil
}

// functionHealth returns what the controller of functions has against a Function's pods, if anything.
func (pk *pkg) functionHealth() error {
	switch c := pk.Status.GetCondition(pkgv1.TypeHealthy); c.Status {
	case corev1.ConditionFalse:
		return status.Terminalf(string(c.Reason), "%s", c.Message)
	case corev1.ConditionUnknown:
		return status.Waitingf("", "%s", cmp.Or(c.Message, "the Function is not healthy yet"))
	}
	return nil
}

func (p *pass) reportRunning(ctx context.Context, pk *pkg, h health) error {
	r := pk.running
	if r.paused() {
		return nil
	}
	settings, _ := xpkg.SettingsFor(r.ref(), p.configs) // The package's Installed has the error.
	r.Status.ResolvedImage, r.Status.AppliedImageConfigRefs = settings.Image.Short(), settings.Applied
	updates := []status.Update{healthCondition(pkgv1.TypeRevisionHealthy, h.objects)}
	if pk.kind == functions {
		h.runtime = cmp.Or(pk.functionHealth(), h.runtime)
	}
	if pk.kind != configurations {
		r.Status.Pods = new(p.podSettings(r))
		updates = append(updates, healthCondition(pkgv1.TypeRuntimeHealthy, h.runtime))
	}
	return p.reportRevision(ctx, r, updates...)
}

// reportRevision drops the condition Healthy of Crossplane v1.20, which would otherwise never change.
func (p *pass) reportRevision(ctx context.Context, r *revision, updates ...status.Update) error {
	subject := r.subject(&r.Status)
	subject.LacksSynced = true
	subject.Conditions = subject.Conditions.Only(func(t string) bool { return t != string(pkgv1.TypeHealthy) })
	_, err := p.Report(ctx, subject, status.Outcome{}, updates...)
	return err
}

func (p *pass) saveStatus(ctx context.Context, pk *pkg, updates ...status.Update) error {
	subject := pk.subject(&pk.Status)
	if !slices.ContainsFunc(updates, func(u status.Update) bool { return u.Type == object.TypeSynced }) {
		subject.Conditions = subject.Conditions.Only(func(t string) bool { return t != object.TypeSynced })
	}
	_, err := p.Report(ctx, subject, status.Outcome{}, updates...)
	return err
}

func (p *pass) reportPaused(ctx context.Context, pk *pkg) error {
	paused := object.Paused()
	paused.Message = "Reconciliation is paused by the annotation crossplane.io/paused"
	return p.saveStatus(ctx, pk, status.Update{Condition: paused})
}
