package replica

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

func TestFence(t *testing.T) {
	arrived, answer := make(chan string, 8), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived <- r.Method
		<-answer
	}))
	defer server.Close()
	f := newFence()
	client := &http.Client{Transport: f.wrap(server.Client().Transport)}
	send := func(method string) error {
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	early := make(chan error)
	go func() { early <- send(http.MethodPost) }()
	got := []string{<-arrived}
	impatient, cancel := context.WithCancel(t.Context())
	go cancel()
	if err := f.close(impatient); !errors.Is(err, context.Canceled) {
		t.Errorf("Closing during a write gave %v, want it to wait until its context ends", err)
	}
	close(answer)
	if err := f.close(t.Context()); err != nil {
		t.Errorf("Closing after the reply: %v", err)
	}
	if err := <-early; err != nil {
		t.Errorf("The write that was under way: %v", err)
	}

	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if err := send(method); !errors.Is(err, errLeaseReleased) {
			t.Errorf("A later %s gave %v, want a refusal", method, err)
		}
	}
	if err := send(http.MethodGet); err != nil {
		t.Errorf("A later read: %v", err)
	}
	for len(arrived) > 0 {
		got = append(got, <-arrived)
	}
	if diff := cmp.Diff([]string{http.MethodPost, http.MethodGet}, got); diff != "" {
		t.Errorf("Requests that reached the server (-want +got):\n%s", diff)
	}
}
