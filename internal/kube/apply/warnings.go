package apply

import "context"

type warningKey struct{}

// withWarnings sends the server's warnings about a request to receive.
func withWarnings(ctx context.Context, receive func(string)) context.Context {
	return context.WithValue(ctx, warningKey{}, receive)
}

type warningRouter struct{}

func (warningRouter) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, message string) {
	if receive, ok := ctx.Value(warningKey{}).(func(string)); ok {
		receive(message)
	}
}
