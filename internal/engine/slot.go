package engine

import "context"

// slotsKey finds, in the context of a pass, the worker slots of its loop.
type slotsKey struct{}

// Yield gives up the worker slot of the pass that ctx belongs to, so that a
// wait for something slow delays no other object. The pass must call resume,
// which waits for a slot, before it goes on.
func Yield(ctx context.Context) (resume func()) {
	slots, ok := ctx.Value(slotsKey{}).(chan struct{})
	if !ok {
		return func() {}
	}
	<-slots
	return func() { slots <- struct{}{} }
}
