package selection

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/compose"
)

// Cache indexes.
const (
	byType        = "selection.type"
	byComposition = "selection.composition"
)

// A Compiler turns a Composition's spec into a program.
type Compiler func(*v1.CompositionSpec) (*compose.Program, error)

// A Library answers from the cache, and makes no requests.
type Library struct {
	cache   cache.Cache
	compile Compiler

	mu       sync.Mutex
	programs map[types.UID]func() (*compose.Program, error)
}

// NewLibrary adds its indexes to a cache that has not started.
func NewLibrary(ctx context.Context, c cache.Cache, compile Compiler) (*Library, error) {
	err := c.IndexField(ctx, &v1.Composition{}, byType, func(o client.Object) []string {
		comp, _ := o.(*v1.Composition)
		return []string{typeKey(comp.Spec.CompositeTypeRef)}
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot index Compositions")
	}
	err = c.IndexField(ctx, &v1.CompositionRevision{}, byComposition, func(o client.Object) []string {
		return []string{o.GetLabels()[v1.LabelCompositionName]}
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot index CompositionRevisions")
	}
	return &Library{cache: c, compile: compile, programs: map[types.UID]func() (*compose.Program, error){}}, nil
}

// Program returns a revision's program, compiling it the first time.
func (l *Library) Program(rev *v1.CompositionRevision) (*compose.Program, error) {
	l.mu.Lock()
	program, ok := l.programs[rev.GetUID()]
	if !ok {
		program = sync.OnceValues(func() (*compose.Program, error) { return l.compile(&rev.Spec.CompositionSpec) })
		l.programs[rev.GetUID()] = program
	}
	l.mu.Unlock()
	return program()
}

// OnChange calls changed with the composite kind of each Composition or
// revision that appears, changes or goes.
func (l *Library) OnChange(ctx context.Context, changed func(schema.GroupKind)) error {
	handle := func(obj any) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		switch o := obj.(type) {
		case *v1.Composition:
			changed(o.Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
		case *v1.CompositionRevision:
			l.mu.Lock()
			delete(l.programs, o.GetUID())
			l.mu.Unlock()
			changed(o.Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
		}
	}
	for _, kind := range []client.Object{&v1.Composition{}, &v1.CompositionRevision{}} {
		informer, err := l.cache.GetInformer(ctx, kind)
		if err != nil {
			return errors.Wrapf(err, "cannot watch %T", kind)
		}
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    handle,
			UpdateFunc: func(_, obj any) { handle(obj) },
			DeleteFunc: handle,
		})
		if err != nil {
			return errors.Wrapf(err, "cannot watch %T", kind)
		}
	}
	return nil
}

func typeKey(t v1.TypeReference) string { return t.APIVersion + "/" + t.Kind }
