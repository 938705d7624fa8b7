package cache

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

// A grantWait is shared by all who were denied one permission on a store.
type grantWait struct {
	granted atomic.Bool
	// lastDenied is a Unix time.
	lastDenied atomic.Int64
}

// denialOf returns nil if err is no denial.
func (s *Store) denialOf(err error) (*cluster.Denial, rule.Request) {
	request, denied := rule.Denied(err)
	if !denied {
		return nil, request
	}
	needed := rule.Set{request.Permission: true}
	switch selector, _, _ := strings.Cut(s.query.Labels, ","); {
	case selector == object.LabelComposite:
		needed.Add(request.GroupResource, rule.Compose...)
	case s.Kind().Composes && s.query.Index != cluster.NoIndex:
		// These are the claims or composites of a controller.
		plural, _, _ := strings.Cut(request.Resource, "/")
		needed.Add(schema.GroupResource{Group: request.Group, Resource: plural}, rule.Manage...)
		needed.Add(schema.GroupResource{Group: request.Group, Resource: plural + "/status"}, "update", "patch")
	case slices.Contains(rule.Read, request.Verb):
		needed.Add(request.GroupResource, rule.Read...)
	}
	return &cluster.Denial{Permission: request.Permission, Needed: needed, Cause: err}, request
}

const (
	// grantPoll is how often the server is asked about a denied request.
	grantPoll = 2 * time.Second
	// grantTimeout ends the polling once no pass has repeated the request for this
	// long, which is more than any retry waits.
	grantTimeout = 75 * time.Second
)

// explainDenial turns a denial into a *Denial, and has the store's subscribers
// woken once the permission is granted. Any other error passes through.
func (s *Store) explainDenial(err error) error {
	d, request := s.denialOf(err)
	if d == nil {
		return err
	}
	known, waiting := s.denials.LoadOrStore(request.Permission, &grantWait{})
	wait, _ := known.(*grantWait)
	d.Granted = &wait.granted
	wait.lastDenied.Store(time.Now().Unix())
	if !waiting {
		go s.awaitGrant(request, wait)
	}
	return d
}

// awaitGrant asks on behalf of every denied object, which can then back off.
func (s *Store) awaitGrant(request rule.Request, w *grantWait) {
	for granted := false; !granted; granted = s.allowed(request) {
		time.Sleep(grantPoll)
		wanted := len(s.subscribers()) > 0 && time.Since(time.Unix(w.lastDenied.Load(), 0)) < grantTimeout
		if !wanted {
			s.denials.Delete(request.Permission)
			return
		}
	}
	s.denials.Delete(request.Permission)
	w.granted.Store(true)
	for _, h := range s.subscribers() {
		h.StateChanged()
	}
}

func (s *Store) subscribers() []*Handler {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.handlers
}

// allowed takes a failure for a no: the denied objects retry by themselves too.
func (s *Store) allowed(request rule.Request) bool {
	ctx, cancel := context.WithTimeout(context.Background(), loadDeadline)
	defer cancel()
	review, err := runtime.DefaultUnstructuredConverter.ToUnstructured(request.Review())
	if err != nil {
		return false
	}
	reviews := s.client.Resource(authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews"))
	answer, err := reviews.Create(ctx, &unstructured.Unstructured{Object: review}, metav1.CreateOptions{})
	return err == nil && object.Value(answer.Object, "status", "allowed") == true
}
