package server

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/connection"
)

// FuzzRequest checks that a platform's request reaches its endpoint whole, or is
// refused as the platform's own fault.
func FuzzRequest(f *testing.F) {
	f.Add("2.17", "a/b", "kubernetes eyJ1c2VybmFtZSI6ImFubiJ9", []byte(`{"service_id": "a", "context": {"namespace": "b"}, "parameters": {"n": 9007199254740993}}`))
	f.Add("2.12", "\xff", "cloudfoundry !", []byte(`{"parameters": []}`))
	f.Add("2.13", "a", "", []byte(`{"parameters": {"n": 1e999}}`))
	f.Fuzz(func(t *testing.T, version, id, identity string, body []byte) {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/", bytes.NewReader(body))
		r.SetPathValue("instance", id)
		r.Header.Set(osb.HeaderVersion, version)
		r.Header.Set(osb.HeaderOriginatingIdentity, identity)
		originatingUser(r)
		var order osb.ProvisionRequest
		_, err := dispatch(httptest.NewRecorder(), r,
			map[string]endpoint{http.MethodPut: func(_ context.Context, req *request) (reply, error) {
				if req.instanceID != id {
					t.Errorf("the ID %q became %q", id, req.instanceID)
				}
				return reply{}, req.decode(&order)
			}})
		if err == nil {
			if _, err := json.Marshal(order); err != nil || !json.Valid(body) {
				t.Errorf("%q passes: %v", body, err)
			}
			return
		}
		if refused := (*refusal)(nil); !errors.As(err, &refused) || refused.status/100 != 4 || refused.description == "" {
			t.Errorf("the error is no refusal: %#v", err)
		}
	})
}

// FuzzAuthorization checks that a header is admitted only with the credentials.
func FuzzAuthorization(f *testing.F) {
	for _, header := range []string{
		"Basic YW5uOm9uZQ==", "bearer two", "Bearer two ", "Bearer ann:one", "Basic dHdv", "Basic Og==", "",
	} {
		f.Add(header)
	}
	c, err := parseCredentials(connection.Details{
		"username": []byte("ann"), "password": []byte("one"), keyToken: []byte("two\n"),
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, header string) {
		r := &http.Request{Header: http.Header{"Authorization": {header}}}
		username, password, _ := r.BasicAuth()
		scheme, isToken := bytes.CutSuffix([]byte(header), []byte(" two"))
		want := username == "ann" && password == "one" || isToken && bytes.EqualFold(scheme, []byte("Bearer"))
		if got := c.admit(r); got != want {
			t.Errorf("%q is admitted: %t", header, got)
		}
	})
}
