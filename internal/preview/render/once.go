package render

import (
	"sync"
)

// once is sync.OnceValues for a function that needs its first caller's context.
type once[T any] struct {
	sync.Once
	value T
	err   error
}

func (o *once[T]) get(load func() (T, error)) (T, error) {
	o.Do(func() { o.value, o.err = load() })
	return o.value, o.err
}

// onceEach is a once for each key.
type onceEach[K comparable, T any] struct{ byKey sync.Map }

func (o *onceEach[K, T]) get(key K, load func() (T, error)) (T, error) {
	known, _ := o.byKey.LoadOrStore(key, &once[T]{})
	entry, _ := known.(*once[T])
	return entry.get(load)
}
