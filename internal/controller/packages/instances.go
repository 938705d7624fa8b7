package packages

import (
	"context"
	"slices"
	"sync"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	// listPace spaces out the lists of a kind whose objects keep coming or going.
	listPace = 100 * time.Millisecond
	// denialGrace is how long the role manager has to grant a new kind, before the refusal counts.
	denialGrace = 10 * time.Second
)

// instances knows the first few objects of each kind that it is asked about. It holds no others, and once a kind has
// that many it watches only those, so its cost does not grow with the fleet.
type instances struct {
	server metadata.Interface
	// changed is called when an answer has.
	changed func()
	ctx     context.Context
	close   context.CancelFunc

	mu    sync.Mutex
	kinds map[followedKind]*sample
}

type followedKind struct {
	crd      types.UID
	resource schema.GroupVersionResource
}

type sample struct {
	names []string
	err   error
	stop  context.CancelFunc
	asked bool
}

func newInstances(server metadata.Interface, changed func()) *instances {
	in := &instances{server: server, changed: changed, kinds: map[followedKind]*sample{}}
	in.ctx, in.close = context.WithCancel(context.Background())
	return in
}

// of names up to maxNamed objects of a CRD. It fails with cluster.ErrLoading until it knows.
func (in *instances) of(crd *extv1.CustomResourceDefinition) ([]string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	key := followedKind{crd.UID, serving.ResourceOf(crd)}
	s := in.kinds[key]
	if s == nil {
		ctx, stop := context.WithCancel(in.ctx)
		s = &sample{err: cluster.ErrLoading, stop: stop}
		in.kinds[key] = s
		go in.follow(ctx, s, in.server.Resource(key.resource), crd.Spec.Names.Kind)
	}
	s.asked = true
	return s.names, s.err
}

// trim stops following the kinds that have not been asked about since the last trim.
func (in *instances) trim() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for key, s := range in.kinds {
		if !s.asked {
			s.stop()
			delete(in.kinds, key)
		}
		s.asked = false
	}
}

func (in *instances) follow(ctx context.Context, s *sample, resource metadata.Getter, kind string) {
	began, delay := time.Now(), listPace
	for {
		list, err := resource.List(ctx, metav1.ListOptions{Limit: maxNamed})
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			var names []string
			for _, item := range list.Items {
				names = append(names, object.Ref{Kind: kind, Namespace: item.Namespace, Name: item.Name}.String())
			}
			in.record(s, names, nil)
			awaitChange(ctx, resource, list)
			delay = listPace
		case time.Since(began) < denialGrace:
			delay = min(2*delay, time.Second)
		default:
			// A kind with no served version has no objects that anyone can reach.
			if apierrors.IsNotFound(err) {
				err = nil
			}
			in.record(s, nil, err)
			delay = min(2*delay, loop.MaxRetryDelay)
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

func (in *instances) record(s *sample, names []string, err error) {
	in.mu.Lock()
	same := slices.Equal(names, s.names) && err == nil && s.err == nil
	s.names, s.err = names, err
	in.mu.Unlock()
	if !same {
		in.changed()
	}
}

// awaitChange returns when a list is out of date: if it is full, once one of its objects is gone, and otherwise once
// any comes or goes.
func awaitChange(ctx context.Context, resource metadata.Getter, list *metav1.PartialObjectMetadataList) {
	watched := []metav1.PartialObjectMetadata{{}}
	if len(list.Items) == maxNamed {
		watched = list.Items
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var watching sync.WaitGroup
	for _, item := range watched {
		source := &toolscache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				if item.Name != "" {
					o.FieldSelector = fields.OneTermEqualSelector("metadata.name", item.Name).String()
				}
				return resource.Namespace(item.Namespace).Watch(ctx, o)
			},
		}
		watching.Go(func() {
			defer cancel()
			// However it ends, the next list tells how things stand.
			_, _ = watchtools.Until(ctx, list.ResourceVersion, source, func(e watch.Event) (bool, error) {
				return e.Type != watch.Modified, nil
			})
		})
	}
	watching.Wait()
}
