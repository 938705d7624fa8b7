package controller

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/redact"
)

// redactedWarnings logs the API server's warnings, in which a policy may quote the
// object that was written.
type redactedWarnings struct {
	log rest.WarningHandlerWithContext
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w redactedWarnings) HandleWarningHeaderWithContext(ctx context.Context, code int, agent, text string) {
	w.log.HandleWarningHeaderWithContext(ctx, code, agent, redact.Warning(ctx, text))
}
