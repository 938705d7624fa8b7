package patch

import (
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A compositeWrite is a patch to the composite, queued until every other patch has run.
type compositeWrite struct {
	patch *patch
	// from is nil for an environment patch.
	from  *rendering
	value any
	// keep says that the patch has no value, and its target keeps the observed one.
	keep bool
}

// send writes a value to the environment at once, or queues it for the
// composite.
func (r *run) send(from *rendering, p *patch, value any) error {
	if p.to == OnEnvironment {
		err := r.write(p, r.env, value, false)
		if err == nil {
			r.explainWrite(from, p)
		}
		return err
	}
	if err := r.account.Charge(budget.SizeOf(value)); err != nil {
		return err
	}
	if p.from == OnEnvironment {
		// A later patch may change the environment.
		value = object.Clone(value)
	}
	r.writes = append(r.writes, compositeWrite{patch: p, from: from, value: value})
	return nil
}

// skipped notes a patch that has no value. Its target on the composite keeps
// the last one if the patch is Required, and for any status in mode Resources.
func (r *run) skipped(p *patch) {
	if p.to != OnComposite || p.discarded || p.badTarget != nil {
		return
	}
	if p.required || r.dialect == Legacy && p.target.under("status") {
		r.writes = append(r.writes, compositeWrite{patch: p, keep: true})
	}
}

// writeComposite copies what it must from the observed composite, and only then
// writes, so that an old value never hides a new one.
func (r *run) writeComposite() error {
	live := false
	for _, w := range r.writes {
		live = r.carryOver(w) || live
	}
	if live {
		r.explainKept(nil)
	}
	for _, w := range r.writes {
		if w.keep {
			continue
		}
		err := r.write(w.patch, r.state.Composite.Object, w.value, live)
		if err == nil {
			r.explainWrite(w.from, w.patch)
		}
		if w.from != nil {
			err = r.outboundFailed(w.from, w.patch, err)
		} else if err != nil {
			err = errors.Wrapf(err, "environment.%s", w.patch)
		}
		if err != nil {
			return err
		}
		if !w.patch.discarded {
			continue
		}
		if w.from == nil {
			r.state.Warn("environment.%s %s", w.patch, discardedMessage)
		} else {
			r.state.Warn("resource %q: %s %s", w.from.name, w.patch, discardedMessage)
		}
		r.explainSkip(w.from, w.patch, "it "+discardedMessage)
	}
	if r.dialect == Legacy {
		object.DropNulls(r.state.Composite.Object, false)
	}
	return nil
}

// carryOver copies the part of the observed composite that a write builds on,
// and returns whether there was any. Mode Resources patches the composite in
// place, so it needs the whole of an array that it writes into (an array is
// applied as one value), and whatever it merges with.
func (r *run) carryOver(w compositeWrite) (carried bool) {
	observed, desired := r.req.Composite, r.state.Composite.Object
	container, inside := w.patch.target.container()
	carry := func(at Path, value any) {
		// An earlier step's value wins. If it is in the way, the write says so.
		if value != nil && at.Set(desired, mergePolicy{Keep: true}.merge(at.lookup(desired), value)) == nil {
			carried = true
		}
	}
	switch {
	case r.dialect == Legacy && inside:
		carry(container, object.Clone(container.lookup(observed)))
	case w.keep:
		for _, at := range w.patch.target.expand(observed) {
			carry(at, object.Clone(at.lookup(observed)))
		}
	case r.dialect == Legacy && w.patch.merge != nil:
		carry(w.patch.target, liveValue(observed, w.patch.target, w.value))
	}
	return carried
}

// noteArrays records the targets on the composite that lead into an array, for Finish.
func (s *Step) noteArrays(patches []patch) {
	for i := range patches {
		if _, inside := patches[i].target.container(); inside && patches[i].to == OnComposite {
			s.arrays = append(s.arrays, patches[i].target)
		}
	}
}

// Finish implements step.Finisher. Patches fill an array on the composite in
// whatever order their sources appear, and the API server refuses a whole
// status for one null element. So each array ends before its first gap, which
// keeps every element at its index.
func (s *Step) Finish(state *step.State) {
	for _, target := range s.arrays {
		trimGaps(state.Composite.Object, target.segments)
	}
}

// trimGaps returns node without the gaps along a path, or nil if that leaves
// nothing of an array.
func trimGaps(node any, segments fieldpath.Segments) any {
	if len(segments) == 0 {
		return node
	}
	s := segments[0]
	switch n := node.(type) {
	case map[string]any:
		if child := n[s.Field]; child != nil {
			if n[s.Field] = trimGaps(child, segments[1:]); n[s.Field] == nil {
				delete(n, s.Field)
			}
		}
	case []any:
		if s.Type == fieldpath.SegmentIndex && s.Index < uint(len(n)) {
			n[s.Index] = trimGaps(n[s.Index], segments[1:])
		}
		switch gap := slices.Index(n, nil); {
		case gap == 0:
			return nil
		case gap > 0:
			return n[:gap]
		}
	}
	return node
}
