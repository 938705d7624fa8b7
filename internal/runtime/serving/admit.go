package serving

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// An edit that is not admitted is looked at again after recheckInterval, or after
// recheckFactor times as long as the look took.
const (
	recheckInterval = 5 * time.Second
	recheckFactor   = 30
)

// admit says what keeps an edit from the XRD's CRDs, or returns nil. It decides for
// them all before the first write, which is to the composite's: from then on the
// others follow that CRD, whatever becomes of the XRD or of this process.
func (s *Server) admit(ctx context.Context, xrd *v1.CompositeResourceDefinition, composite change) *Outcome {
	began := time.Now()
	e, err := newEdit(ctx, s.client, xrd, composite)
	if err != nil {
		return new(Failed("cannot read the CRDs", err))
	}
	problem := s.tryFollowers(ctx, e)
	if problem == nil {
		problem = s.holdBack(ctx, e)
	}
	if problem != nil {
		problem.RequeueAfter = max(recheckInterval, recheckFactor*time.Since(began))
	}
	return problem
}

func (s *Server) holdBack(ctx context.Context, e *edit) *Outcome {
	hold, consent := e.review(), e.xrd.Annotations[breaking.AnnotationAllow]
	// With consent, an edit gets through even if it is to mend a kind that cannot be listed.
	if !hold.AllowsChanges(consent) {
		if err := e.scan(ctx, s.objects, hold.Changes); err != nil {
			return new(Failed("cannot check the edit against the stored objects", err))
		}
	}
	if hold.Allows(consent) {
		return nil
	}
	subject := "the edit"
	if e.changes[0].live == nil {
		subject = "the XRD"
	}
	return new(Refused(v1.ReasonBreakingChange, fmt.Sprintf(
		"%s is held back: %s. To go on, %s; or apply it all the same (kubectl annotate xrd %s --overwrite %s=%s)",
		subject, xrd.Summary(hold.Lines()), strings.Join(hold.Fixes(), "; "),
		e.xrd.Name, breaking.AnnotationAllow, hold.Consent())))
}

// tryFollowers has the API server try the writes to the claim's and the classes'
// CRDs.
func (s *Server) tryFollowers(ctx context.Context, e *edit) *Outcome {
	for _, c := range e.changes[1:] {
		if problem := s.try(ctx, e.xrd, c); problem != nil {
			return problem
		}
	}
	return nil
}

func (s *Server) try(ctx context.Context, xrd *v1.CompositeResourceDefinition, c change) *Outcome {
	var err error
	switch {
	case c.invalid != nil:
		return new(Refused(v1.ReasonInvalidDefinition, c.invalid.Error()))
	case c.live == nil:
		if problem := s.checkNames(ctx, c.want); problem != nil {
			return problem
		}
		err = s.client.Create(ctx, converge(xrd, c.want, blank(c.want)), client.DryRunAll)
	case c.live.DeletionTimestamp != nil || c.role.Adoptable(xrd, c.live):
	case !metav1.IsControlledBy(c.live, xrd):
		return new(collision(c.live))
	default:
		if next := converge(xrd, c.want, c.live); !equality.Semantic.DeepEqual(c.live.Spec, next.Spec) {
			err = s.client.Patch(ctx, next, client.MergeFrom(c.live), client.DryRunAll)
		}
	}
	if err != nil {
		return new(writeProblem(c.want.Name, err))
	}
	return nil
}

// checkNames finds what a dry run does not: the API server stores a CRD whose
// names are taken, and then does not serve it.
func (s *Server) checkNames(ctx context.Context, want *extv1.CustomResourceDefinition) *Outcome {
	var crds extv1.CustomResourceDefinitionList
	if err := s.client.List(ctx, &crds, client.UnsafeDisableDeepCopy); err != nil {
		return new(Failed("cannot list CRDs", err))
	}
	namesOf := func(n extv1.CustomResourceDefinitionNames) []string {
		return append([]string{n.Kind, n.ListKind, n.Plural, n.Singular}, n.ShortNames...)
	}
	for i := range crds.Items {
		other := &crds.Items[i]
		if other.Spec.Group != want.Spec.Group {
			continue
		}
		for _, name := range namesOf(want.Spec.Names) {
			if slices.Contains(namesOf(other.Status.AcceptedNames), name) {
				return new(Refused(v1.ReasonNameConflict, fmt.Sprintf(
					"CRD %s needs the name %s, which CRD %s has; delete that CRD, or take back the edit", want.Name, name, other.Name)))
			}
		}
	}
	return nil
}
