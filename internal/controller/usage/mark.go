package usage

import (
	"context"
	"strings"

	"github.com/pkg/errors"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// mark enters the Usage as a holder of the target, and brings the mark in line.
func (p *pass) mark(ctx context.Context, target object.Ref) error {
	defer p.holders.lock(target)()
	p.holders.hold(p.self, target, describe(p.draft.Object))

	stored, store, err := p.find(target)
	if err != nil {
		return errors.Wrapf(err, "cannot read %s", target)
	}
	if stored == nil {
		return waiting("%s, which spec.of names, does not exist; it is protected once it does", target)
	}
	written, err := writeMark(ctx, store, stored, p.holders.mark(target, object.Ref{}))
	p.wrote = p.wrote || written != stored
	if err == nil && stored.Deleting {
		return waiting("%s, which spec.of names, was deleted before it could be protected", target)
	}
	return err
}

// unmark takes a Usage out of the target's mark, and returns the target if that
// has set it free. The caller holds the target's lock.
func (h *holderIndex) unmark(ctx context.Context, s cluster.Store, usage, target object.Ref) (*cluster.Object, error) {
	if s.Kind().Namespaced != (target.Namespace != "") {
		return nil, nil
	}
	// A cache may not show the mark yet, and nothing would come back for it.
	stored, err := s.Fetch(ctx, target.Key())
	if stored == nil || err != nil {
		return nil, errors.Wrapf(err, "cannot read %s", target)
	}
	rest := h.mark(target, usage)
	// A Usage's author can write its record, which therefore proves nothing
	// about an object in another namespace.
	if rest == "" && target.Namespace != usage.Namespace &&
		!strings.Contains(object.Annotation(stored.Decode().Object, protection.AnnotationUsedBy), nameInMark(usage)) {
		return nil, nil
	}
	if stored, err = writeMark(ctx, s, stored, rest); err != nil || rest != "" {
		return nil, err
	}
	return stored, nil
}

// writeMark labels and annotates an object or, if mark is empty, clears it.
func writeMark(ctx context.Context, store cluster.Store, stored *cluster.Object, mark string) (*cluster.Object, error) {
	var label, annotation any
	if mark != "" {
		label, annotation = "true", mark
	}
	draft := cluster.Edit(store, stored)
	draft.Set(label, "metadata", "labels", protection.LabelInUse)
	draft.Set(annotation, "metadata", "annotations", protection.AnnotationUsedBy)
	_, err := draft.Save(ctx)
	ref := object.RefTo(draft.Object)
	return draft.Stored, errors.Wrapf(cluster.Explain(cluster.StaleIfGone(err), ref), "cannot update the label %s of %s",
		protection.LabelInUse, ref)
}
