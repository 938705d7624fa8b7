package definition

import (
	"context"
	"slices"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// An edit that is not admitted is looked at again after recheckInterval, or after
// recheckFactor times as long as the look took.
const (
	recheckInterval = 5 * time.Second
	recheckFactor   = 30
)

// admit fails if an edit must not reach the XRD's CRDs. It decides for them all before the
// first write, which is to the composite's. From then on the others follow that CRD,
// whatever becomes of the XRD or of this process.
func (s *server) admit(ctx context.Context, def *XRD, fingerprint string, composite serving.Change) error {
	began := time.Now()
	e, err := serving.NewEdit(ctx, s.cached, def, fingerprint, composite)
	if err != nil {
		return status.RequestFailed("cannot read the CRDs", err)
	}
	for _, c := range e.Changes[1:] {
		if err == nil {
			err = s.dryRun(ctx, def, c)
		}
	}
	if err == nil {
		err = s.holdBack(ctx, def, e)
	}
	if err == nil {
		return nil
	}
	o := status.Of(err)
	o.After = max(recheckInterval, recheckFactor*time.Since(began))
	return o
}

// holdBack fails if the edit needs a consent that the XRD does not carry.
func (s *server) holdBack(ctx context.Context, def *XRD, e *serving.Edit) error {
	hold, consent := e.Review(), def.Annotations[breaking.AnnotationAllow]
	// With consent, an edit gets through even if it is to mend a kind that cannot be listed.
	if !hold.AllowsChanges(consent) {
		if err := e.Scan(ctx, s.list, hold.Changes); err != nil {
			return status.RequestFailed("cannot check the edit against the stored objects", err)
		}
	}
	if hold.Allows(consent) {
		return nil
	}
	subject := "the edit"
	if e.Changes[0].Live == nil {
		subject = "the XRD"
	}
	return refused(v1.ReasonBreakingChange, "%s is held back: %s", subject, hold.Explain(def.Name))
}

func (c *clients) list(
	ctx context.Context, resource schema.GroupVersionResource, o metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	return c.objects.Resource(resource).List(ctx, o)
}

// dryRun has the API server try the write to the claim's CRD, or to a class's.
func (s *server) dryRun(ctx context.Context, xrd *XRD, c serving.Change) error {
	var err error
	switch {
	case c.Invalid != nil:
		return refused(v1.ReasonInvalidDefinition, "%s", c.Invalid)
	case c.Live == nil:
		if err := s.checkNames(ctx, c.Want); err != nil {
			return err
		}
		err = s.client.Create(ctx, serving.Converge(xrd, c.Want, nil), client.DryRunAll)
	case c.Live.DeletionTimestamp != nil || c.Role.Adoptable(xrd, c.Live):
	case !metav1.IsControlledBy(c.Live, xrd):
		return collision(c.Live)
	default:
		if next := serving.Converge(xrd, c.Want, c.Live); !equality.Semantic.DeepEqual(c.Live.Spec, next.Spec) {
			err = s.client.Patch(ctx, next, client.MergeFrom(c.Live), client.DryRunAll)
		}
	}
	return writeError(c.Want.Name, err)
}

// checkNames finds what a dry run does not: the API server stores a CRD whose
// names are taken, and then does not serve it.
func (s *server) checkNames(ctx context.Context, want *CRD) error {
	var crds extv1.CustomResourceDefinitionList
	if err := s.client.List(ctx, &crds, client.UnsafeDisableDeepCopy); err != nil {
		return status.RequestFailed("cannot list CRDs", err)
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
				return refused(v1.ReasonNameConflict,
					"CRD %s needs the name %s, which CRD %s has; delete that CRD, or take back the edit", want.Name, name, other.Name)
			}
		}
	}
	return nil
}
