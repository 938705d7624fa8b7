package client

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

func dial(t *testing.T, url string, ca []byte) *Client {
	t.Helper()
	c, err := New(Config{
		URL: url, CABundle: ca, Authorization: "Bearer token", Version: osb.Version, Timeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func failure(t *testing.T, err error) *Error {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) {
		t.Fatalf("got %v, want an *Error", err)
	}
	return e
}

func TestTextStaysText(t *testing.T) {
	var got string
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got = r.RequestURI
		_, _ = io.WriteString(w, `{"state": "succeeded", "unknown": 1}`)
	})
	r := Resource{InstanceID: "../a?b", BindingID: "c d#", ServiceID: "s&", PlanID: "p"}
	if _, err := dial(t, url+"/base/", nil).Poll(t.Context(), r, "x +y", &osb.LastOperation{}); err != nil {
		t.Fatal(err)
	}
	const want = "/base/v2/service_instances/..%2Fa%3Fb/service_bindings/c%20d%23/last_operation" +
		"?operation=x%20%2By&plan_id=p&service_id=s%26"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRedirects(t *testing.T) {
	var strays atomic.Int64
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.HasSuffix(r.URL.Path, "/away"):
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case strings.HasSuffix(r.URL.Path, "/as-get"):
			http.Redirect(w, r, "/here", http.StatusFound)
		case strings.HasSuffix(r.URL.Path, "/loop"):
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		case r.URL.Path != "/here":
			http.Redirect(w, r, "/here", http.StatusTemporaryRedirect)
		case len(body) > 0 && r.Header.Get("Authorization") == "Bearer token":
			_, _ = io.WriteString(w, "{}")
		}
	})
	provision := func(id string) error {
		_, err := dial(t, url, nil).Provision(t.Context(), Resource{InstanceID: id}, &osb.ProvisionRequest{},
			&osb.InstanceResponse{})
		return err
	}
	if err := provision("near"); err != nil {
		t.Errorf("a redirect within the host: %v", err)
	}
	for _, id := range []string{"away", "as-get", "loop"} {
		if e := failure(t, provision(id)); e.Status/100 != 3 || e.Orphans(false) {
			t.Errorf("%s: %v", id, e)
		}
	}
	if strays.Load() > 0 {
		t.Error("a request went to another host")
	}
}

func TestUnsentRequestsOrphanNothing(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"services": []}`) }))
	defer server.Close()
	trusting := dial(t, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if _, err := trusting.Catalog(t.Context()); err != nil {
		t.Errorf("with the bundle: %v", err)
	}
	_, err := dial(t, server.URL, nil).Catalog(t.Context())
	if e := failure(t, err); e.Orphans(false) || !strings.Contains(e.Error(), "spec.caBundle") {
		t.Errorf("without the bundle: %v", e)
	}
	server.Close()
	_, err = dial(t, server.URL, nil).Catalog(t.Context())
	if e := failure(t, err); e.Orphans(false) || e.Error() != "the broker refused the connection" {
		t.Errorf("with no server: %v", e)
	}
	if _, err := New(Config{CABundle: []byte("junk")}); err == nil {
		t.Error("a bundle without certificates was taken")
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "7": 7 * time.Second, "4000000000": time.Hour,
		"Tue, 01 Jan 2030 00:01:30 GMT": 90 * time.Second, "Mon, 31 Dec 2029 00:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
