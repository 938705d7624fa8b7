package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARequestIsCountedBeforeItIsDecoded(t *testing.T) {
	for body, want := range map[string]string{
		"[" + strings.Repeat("0,", 9_000) + "0]":            "<nil>",
		"[" + strings.Repeat("0,", 10_000) + "0]":           "more than 10,000 values",
		strings.Repeat("[", 201) + strings.Repeat("]", 201): "200 levels",
	} {
		_, err := read(httptest.NewRecorder(),
			httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/", strings.NewReader(body)))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
