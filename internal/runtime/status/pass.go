package status

import (
	"context"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// Finish ends a pass of package core, which has set its own conditions because previews need
// them too. It records the Events, and returns what the queue needs to decide on the next pass.
func (r Reporter) Finish(ctx context.Context, pass cluster.Result, err error) (loop.Result, error) {
	for _, e := range pass.Events {
		r.Record(e.About, Event{Warning: e.Warning, Reason: e.Reason, Message: e.Message})
	}
	for range pass.Skipped {
		telemetry.SkippedWrite(ctx)
	}
	for range pass.Deferred {
		telemetry.DeferredWrite(ctx)
	}
	return pass, Of(err).Err()
}
