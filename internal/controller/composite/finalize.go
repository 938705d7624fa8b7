package composite

import (
	"context"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/resource"
)

// finalize lets the composite go, without rendering. The garbage collector
// deletes what it controls, before or after it as the delete asked.
func (p *pass) finalize(ctx context.Context) error {
	if meta.FinalizerExists(p.xr, resource.FinalizerComposite) {
		if err := p.reclaim(ctx); err != nil {
			return err
		}
	}
	p.draft.SetFinalizer(resource.FinalizerComposite, false)
	lingers := len(p.xr.GetFinalizers()) > 0
	if err := p.save(ctx); err != nil || !lingers {
		return err
	}

	var remaining []string
	for _, ref := range p.xr.ResourceRefs() {
		stored, _, err := p.reads.Get(engine.Composed(ref.GVK()), ref.Key())
		if isPending(err) {
			return err
		}
		if stored == nil || stored.Controller != p.xr.GetUID() {
			continue
		}
		entry := ref.String()
		if finalizers := stored.Decode().GetFinalizers(); stored.Deleting && len(finalizers) > 0 {
			entry += " (held by " + strings.Join(finalizers, ", ") + ")"
		}
		remaining = append(remaining, entry)
	}
	message := ""
	if len(remaining) > 0 {
		message = "Remaining resources: " + strings.Join(remaining, ", ")
	}
	return p.setCondition(ctx, resource.Unready(resource.ReasonDeleting, message))
}
