package pipeline

import "context"

// An Observer hears of each step that a Program runs. The step gets the context
// that it returns, and end gets the step's error.
type Observer func(ctx context.Context, step, function string) (_ context.Context, end func(error))

type observerKey struct{}

// WithObserver has every Program that runs with the context report to o.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}
