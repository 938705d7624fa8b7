package cache

import (
	"context"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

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
