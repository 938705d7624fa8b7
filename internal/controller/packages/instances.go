package packages

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// watchTime is how long a watch lasts if nothing happens, and watchRetry the wait after one is refused.
	watchTime, watchRetry = 24 * time.Hour, time.Second
)

// instances knows the first few objects of each kind that it is asked about. It holds no others, and once a kind has
// that many it watches only those, so its cost does not grow with the fleet.
type instances struct {
	server metadata.Interface
	api    rest.Interface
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

func newInstances(server metadata.Interface, api rest.Interface, changed func()) *instances {
	in := &instances{server: server, api: api, changed: changed, kinds: map[followedKind]*sample{}}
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
		go in.follow(ctx, s, key.resource, crd.Spec.Names.Kind)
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

func (in *instances) follow(ctx context.Context, s *sample, resource schema.GroupVersionResource, kind string) {
	began, delay := time.Now(), listPace
	for {
		list, err := in.server.Resource(resource).List(ctx, metav1.ListOptions{Limit: maxNamed})
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			var names []string
			for _, item := range list.Items {
				names = append(names, object.Ref{Kind: kind, Namespace: item.Namespace, Name: item.Name}.String())
			}
			in.record(s, names, nil)
			in.awaitChange(ctx, resource, list)
			delay = listPace
		case time.Since(began) < denialGrace, utilnet.IsConnectionRefused(err):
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

// awaitChange returns when a list may be out of date: if it is full, once one of its objects is gone, and otherwise
// once any comes or goes.
func (in *instances) awaitChange(
	ctx context.Context, resource schema.GroupVersionResource, list *metav1.PartialObjectMetadataList,
) {
	if len(list.Items) < maxNamed {
		in.watch(ctx, resource, types.NamespacedName{}, list.ResourceVersion)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var watching sync.WaitGroup
	for _, item := range list.Items {
		watching.Go(func() {
			defer cancel()
			in.watch(ctx, resource, client.ObjectKeyFromObject(&item), list.ResourceVersion)
		})
	}
	watching.Wait()
}

// watch returns once the object, or without a key any object, has come or gone, or the watch has ended. However it
// ends, the next list tells how things stand. It reads the response itself, as providers have thousands of kinds, and
// client-go's watchers would add three goroutines for each.
func (in *instances) watch(
	ctx context.Context, resource schema.GroupVersionResource, key types.NamespacedName, version string,
) {
	options := &metav1.ListOptions{Watch: true, ResourceVersion: version, TimeoutSeconds: new(int64(watchTime.Seconds()))}
	if key.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", key.Name).String()
	}
	body, err := in.api.Get().AbsPath("/apis", resource.Group, resource.Version).
		NamespaceIfScoped(key.Namespace, key.Namespace != "").Resource(resource.Resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Stream(ctx)
	if err != nil {
		select {
		case <-ctx.Done():
		case <-time.After(watchRetry):
		}
		return
	}
	defer body.Close() //nolint:errcheck // It is only read.
	var event struct {
		Type watch.EventType `json:"type"`
	}
	for events := json.NewDecoder(body); events.Decode(&event) == nil && event.Type == watch.Modified; {
		event.Type = ""
	}
}
