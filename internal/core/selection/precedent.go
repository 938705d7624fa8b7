package selection

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Among returns a Selector that, of several matching Compositions, picks the one that the XRD's earlier
// composites got. They are the record, because a restore resets creation times, and those are only exact to a
// second. partial says that other shards have composites too.
func (s Selector) Among(composites cluster.Store, partial bool) Selector {
	s.composites, s.partial = composites, partial
	return s
}

// MarkException records whether a composite that is about to start on a Composition has named another than it
// would have been given. One claim that tries a new Composition must not decide for all that follow. The mark is
// saved with the composite's revision, so it costs no request.
func (s Selector) MarkException(
	ctx context.Context, def *v1.CompositeResourceDefinition, xr object.Composite, draft *cluster.Draft,
) {
	c := xr.Choice()
	if hasStarted(xr) && !s.Foreign(ctx, c.Revision, c.Composition) {
		return
	}
	var mark any
	if c.Composition != "" && def.Spec.EnforcedCompositionRef == nil {
		// If there is no usual choice, there is no exception to it.
		usual, _ := s.choose(ctx, def, object.Choice{Selector: c.Selector}, func(string) bool { return true })
		if usual != nil && usual.Name != c.Composition {
			mark = "true"
		}
	}
	draft.Set(mark, "metadata", "annotations", object.AnnotationNonDefault)
}

// hasStarted is false until a composite's own pass has selected its revision.
func hasStarted(xr object.Composite) bool {
	c := xr.Choice()
	return c.Composition != "" && c.Revision != "" && meta.FinalizerExists(xr, object.FinalizerComposite)
}

// rank sorts matching Compositions, best first. Those for the XRD's referenceable version lead. Next come those
// that earlier composites got, and then the oldest. Names decide the rest, so that the choice is stable.
func (s Selector) rank(
	ctx context.Context, def *v1.CompositeResourceDefinition, selector labels.Set, matches []v1.Composition,
) {
	if len(matches) < 2 {
		return
	}
	want, given := v1.TypeReferenceTo(def.CompositeGVK()), s.givenBefore(ctx, def, selector)
	first := created(slices.MinFunc(matches, func(a, b v1.Composition) int { return created(a).Compare(created(b)) }))
	if !s.partial {
		// One apply may create its Compositions on both sides of a second's end, and their order must not matter.
		// A shard cannot allow for that: age is all that it knows of what other shards' composites got.
		first = first.Add(time.Second)
	}
	seniority := func(c v1.Composition) time.Time {
		switch {
		case given.Has(c.Name):
			return time.Time{}
		case created(c).Before(first):
			return first
		}
		return created(c)
	}
	version := func(c v1.Composition) int {
		if c.Spec.CompositeTypeRef == want {
			return 0
		}
		return 1
	}
	slices.SortFunc(matches, func(a, b v1.Composition) int {
		return cmp.Or(version(a)-version(b), seniority(a).Compare(seniority(b)), strings.Compare(a.Name, b.Name))
	})
}

// created is far in the future for a Composition that is only in a file so far.
func created(c v1.Composition) time.Time {
	if c.CreationTimestamp.IsZero() {
		return time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return c.CreationTimestamp.Time
}

// givenBefore returns the Compositions that composites with the same selector, or likewise without one, were given.
func (s Selector) givenBefore(
	ctx context.Context, def *v1.CompositeResourceDefinition, selector labels.Set,
) sets.Set[string] {
	given := sets.New[string]()
	if s.composites == nil {
		return given
	}
	wanted := selector.String()
	for p := range cmp.Or(s.Precedents, &PrecedentCache{}).read(def, s.composites) {
		// A composite that has just been told to switch is yet to be marked.
		if p.composition != "" && p.selector == wanted && !s.Foreign(ctx, p.revision, p.composition) {
			given.Insert(p.composition)
		}
	}
	return given
}

// A precedent is what a composite was given for its selector. It is zero for one that sets none.
type precedent struct{ selector, composition, revision string }

func precedentOf(def *v1.CompositeResourceDefinition, stored *cluster.Object) precedent {
	xr := object.Composite{Unstructured: stored.Decode(), Modern: def.EffectiveScope() != v1.ScopeLegacyCluster}
	if !hasStarted(xr) || object.Annotation(xr.Object, object.AnnotationNonDefault) != "" {
		return precedent{}
	}
	c := xr.Choice()
	return precedent{labels.Set(c.Selector).String(), c.Composition, c.Revision}
}

// precedentLife, for each composite of an XRD, is how long its precedents are reused. Reading them visits every
// composite, and each new one asks, so a burst would otherwise take time with the square of its size.
const precedentLife = 20 * time.Microsecond

// A PrecedentCache keeps the precedent that each composite sets, for the XRDs with a choice of Compositions. Its
// zero value is ready, and it is safe for concurrent use.
type PrecedentCache struct {
	// Clock, unless it is nil, lets the choices of a moment share one visit of the composites.
	Clock clock.PassiveClock

	mu    sync.Mutex
	byXRD map[string]*precedents
}

// precedents are those of one XRD.
type precedents struct {
	byComposite map[types.UID]cachedPrecedent
	// all is shared with readers, and is good until it expires.
	all     sets.Set[precedent]
	expires time.Time
}

type cachedPrecedent struct {
	precedent
	resourceVersion string
}

// read returns the precedents of all an XRD's composites. It decodes only those that have changed.
func (c *PrecedentCache) read(def *v1.CompositeResourceDefinition, store cluster.Store) sets.Set[precedent] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byXRD == nil {
		c.byXRD = map[string]*precedents{}
	}
	known := c.byXRD[def.Name]
	if known != nil && c.Clock != nil && c.Clock.Now().Before(known.expires) {
		return known.all
	}
	composites := store.List()
	if known == nil || len(known.byComposite) > 2*len(composites) { // Most of those are gone.
		known = &precedents{byComposite: make(map[types.UID]cachedPrecedent, len(composites))}
		c.byXRD[def.Name] = known
	}
	known.all = sets.New[precedent]()
	for _, stored := range composites {
		entry, ok := known.byComposite[stored.UID]
		if !ok || entry.resourceVersion != stored.ResourceVersion {
			entry = cachedPrecedent{precedentOf(def, stored), stored.ResourceVersion}
			known.byComposite[stored.UID] = entry
		}
		known.all.Insert(entry.precedent)
	}
	if c.Clock != nil {
		known.expires = c.Clock.Now().Add(time.Duration(len(composites)) * precedentLife)
	}
	return known.all
}
