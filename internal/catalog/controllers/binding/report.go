package binding

import (
	"cmp"
	"time"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
)

// findings are what the parts of a pass have to report.
type findings struct {
	// delivered says that the Secret and the workloads have the credentials.
	delivered bool
	// outdated says that they were made for an earlier spec.
	outdated bool
	// service says where the Service points, or why there is none.
	service *lifecycle.Problem

	undelivered, unobtained, unretired *lifecycle.Problem
	// retry is a reported error that no watch will end.
	retry error
}

func (p *pass) describe(problem *lifecycle.Problem) {
	if p.binding.DeletionTimestamp != nil {
		p.describeDeletion(problem)
		return
	}
	p.Flag(v1alpha1.ConditionFailed, lifecycle.Failed(p.status.LastFailure))
	p.Flag(v1alpha1.ConditionOrphanMitigation, p.mitigation())
	p.Flag(v1alpha1.ConditionRotating, p.rotation())
	var remark string
	if s := p.service; s != nil {
		p.Set(v1alpha1.ConditionServiceReady, s.Reason == v1alpha1.ReasonServiceCreated, s.Reason, s.Message)
		if s.Reason != v1alpha1.ReasonServiceCreated {
			remark = "there is no Service: " + s.Message
		}
	}
	if unready := cmp.Or(problem, p.undelivered, p.unready()); unready != nil {
		p.Set(v1alpha1.ConditionReady, false, unready.Reason, unready.Message)
		return
	}
	p.Set(v1alpha1.ConditionReady, true, v1alpha1.ReasonInjectedBindResult, remark)
}

// unready leaves a Binding ready while its credentials are renewed, but not
// while they are other than the spec asks for.
func (p *pass) unready() *lifecycle.Problem {
	switch current := p.status.Current; {
	case !p.delivered && current != nil:
		why := p.obtaining()
		return lifecycle.Problemf(why.Reason, "Secret %s, which held the credentials, is gone: %s", p.vaultName(), why.Message)
	case !p.delivered, p.outdated:
		return p.obtaining()
	case expired(current):
		return lifecycle.Problemf(v1alpha1.ReasonCredentialsExpired, "the credentials expired at %s: %s", current.ExpiresAt.UTC().Format(time.RFC3339), p.obtaining().Message)
	// A name that is only the default may well be in use, as by a second Binding.
	case p.spec.ServiceName != "" && p.service != nil && p.service.Reason == v1alpha1.ReasonErrorCreatingService:
		return p.service
	}
	return nil
}

func expired(c *v1alpha1.Credential) bool {
	return c.ExpiresAt != nil && !time.Now().Before(c.ExpiresAt.Time)
}

func (p *pass) obtaining() *lifecycle.Problem {
	var op *v1alpha1.Operation
	if p.status.Pending != nil {
		op = p.status.Pending.Operation
	}
	return cmp.Or(p.unobtained, lifecycle.Progress(v1alpha1.ReasonBinding, "waiting for the broker's credentials", op, p.status.LastFailure))
}

func (p *pass) mitigation() *lifecycle.Problem {
	for _, c := range p.status.Retired {
		if c.Orphan {
			return cmp.Or(p.unretired, lifecycle.Progress(v1alpha1.ReasonMitigatingOrphan, "deleting what a failed bind may have left at the broker", c.Operation, c.LastFailure))
		}
	}
	return nil
}

func (p *pass) rotation() *lifecycle.Problem {
	s := p.status
	if s.Current == nil {
		return nil
	}
	if s.Pending != nil || s.LastFailure != nil || p.unobtained != nil {
		return p.obtaining()
	}
	for _, c := range s.Retired {
		if c.Orphan {
			continue
		}
		if c.Operation == nil && p.unretired == nil {
			return lifecycle.Problemf(v1alpha1.ReasonGracePeriod, "the previous credentials stay valid for %s after the new ones are delivered", p.grace())
		}
		return cmp.Or(p.unretired, lifecycle.Progress(v1alpha1.ReasonUnbinding, "the previous credentials are being unbound", c.Operation, c.LastFailure))
	}
	return nil
}

func (p *pass) describeDeletion(problem *lifecycle.Problem) {
	for _, conditionType := range []string{v1alpha1.ConditionFailed, v1alpha1.ConditionOrphanMitigation, v1alpha1.ConditionRotating} {
		p.Flag(conditionType, nil)
	}
	var shown v1alpha1.Credential
	for _, c := range p.status.Retired {
		if shown.LastFailure == nil {
			shown = c
		}
	}
	why := cmp.Or(problem, p.undelivered, lifecycle.Progress(v1alpha1.ReasonUnbinding, "the credentials are being unbound", shown.Operation, shown.LastFailure))
	p.Set(v1alpha1.ConditionReady, false, why.Reason, why.Message)
}
