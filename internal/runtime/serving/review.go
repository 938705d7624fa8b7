package serving

import (
	"context"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// An edit is an XRD as it is to be served, with each of its CRDs before and after.
type edit struct {
	xrd         *v1.CompositeResourceDefinition
	fingerprint string
	// changes begins with the composite's.
	changes []change
}

// A change is what an edit does to one CRD.
type change struct {
	role *Role
	// live is nil if no CRD has the name. It may be another's.
	live, want *extv1.CustomResourceDefinition
	// invalid says why there is no want.
	invalid error
}

// newEdit adds the other CRDs to the composite's. While no claim is served it leaves
// them out: none can fall behind, and the Offered condition says what is in the way.
func newEdit(ctx context.Context, crds client.Reader, def *v1.CompositeResourceDefinition, composite change) (*edit, error) {
	e := &edit{xrd: def, fingerprint: xrd.Fingerprint(def), changes: []change{composite}}
	for _, role := range roles[1:] {
		live, err := role.Find(ctx, crds, def)
		if err != nil {
			return nil, err
		}
		c := change{role: role, live: live}
		if role == Claim && !e.serves(c) || role.crdName(def) == "" {
			break
		}
		c.want, _, c.invalid = role.generate(def)
		e.changes = append(e.changes, c)
	}
	return e, nil
}

// serves reports whether the change's live CRD is in service for the XRD.
func (e *edit) serves(c change) bool {
	return Established(c.live) && c.live.DeletionTimestamp == nil && metav1.IsControlledBy(c.live, e.xrd)
}

// Review returns what speaks against serving an XRD as it is given.
func Review(ctx context.Context, crds client.Reader, objects dynamic.Interface, xrd *v1.CompositeResourceDefinition) (*breaking.Hold, error) {
	live, err := Composite.Find(ctx, crds, xrd)
	if err != nil {
		return nil, err
	}
	composite := change{role: Composite, live: live}
	composite.want, _, composite.invalid = Composite.generate(xrd)
	e, err := newEdit(ctx, crds, xrd, composite)
	if err != nil {
		return nil, err
	}
	hold := e.review()
	return hold, e.scan(ctx, objects, hold.Changes)
}

// exempt reports whether nothing can be held against the edit.
func (e *edit) exempt() bool {
	composite := e.changes[0]
	// Taking over a CRD of Crossplane's is no edit of the XRD. An XRD that is not valid
	// is refused for that.
	if composite.invalid != nil || composite.live != nil && composite.live.Annotations[annotationDefinition] == "" {
		return true
	}
	// A CRD that has yet to follow an edit still has the last working definition.
	return slices.ContainsFunc(e.changes, func(c change) bool {
		return e.serves(c) && c.live.Annotations[annotationSchema] == e.fingerprint
	})
}

// review finds what the schemas alone tell. What the CRD has already is not held
// against an edit, so a definition that is served stays served.
func (e *edit) review() *breaking.Hold {
	hold := &breaking.Hold{To: e.fingerprint, Changes: breaking.Changes{}}
	if e.exempt() {
		return hold
	}
	composite := e.changes[0]
	hold.Losses = xrd.Losses(&composite.want.Spec)
	hold.NewLosses = hold.Losses
	if composite.live == nil {
		return hold
	}
	hold.From = composite.live.Annotations[annotationSchema]
	known := xrd.Losses(&composite.live.Spec)
	hold.NewLosses = slices.DeleteFunc(slices.Clone(hold.Losses), func(loss string) bool { return slices.Contains(known, loss) })
	hold.Mistakes = newMistakes(e.xrd, composite.live)
	return hold
}

// scan adds what the edit would do to the stored objects.
func (e *edit) scan(ctx context.Context, objects dynamic.Interface, found breaking.Changes) error {
	if e.exempt() {
		return nil
	}
	for _, c := range e.changes {
		if !e.serves(c) || c.invalid != nil || c.live.Annotations[annotationDefinition] == "" {
			continue
		}
		err := found.Scan(ctx, objects, c.live, wantedSpec(c.want, c.live))
		if err == nil && c.role == Composite {
			err = found.ScanCompositions(ctx, objects, c.live, e.xrd)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
