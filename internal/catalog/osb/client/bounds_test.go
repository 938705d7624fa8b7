package client

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/budget"
)

func replying(t *testing.T, body string) *Client {
	t.Helper()
	return dial(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }), nil)
}

func TestACatalogIsCountedBeforeItIsDecoded(t *testing.T) {
	services := func(n int, service string) string { return `{"services": [` + strings.Repeat(service+",", n) + `{}]}` }
	for name, tc := range map[string]struct {
		body   string
		others int
		want   string
	}{
		"many values":  {body: services(1_000_000, "{}"), want: "more than 1,000,000 values"},
		"deep nesting": {body: services(1, `{"metadata": {"a": `+strings.Repeat("[", 300)+strings.Repeat("]", 300)+`}}`), want: "200 levels"},
		"many objects": {body: services(100_000, `{"metadata": {"a": 1}}`), want: "more than the 32 MiB"},
		"large":        {body: services(10_000, `{"metadata": {"a": 1}}`), want: "<nil>"},
		"no room":      {body: services(10_000, `{"metadata": {"a": 1}}`), others: 80 << 20, want: budget.ErrBusy.Error()},
	} {
		b := budget.New(256 << 20)
		if err := b.Open().Hold(tc.others); err != nil {
			t.Fatal(err)
		}
		_, err := replying(t, tc.body).Catalog(budget.WithAccount(t.Context(), b.Open()))
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestOtherRepliesAreCountedToo(t *testing.T) {
	c := replying(t, `{"volume_mounts": [`+strings.Repeat("{},", 20_000)+`{}]}`)
	_, err := c.Bind(t.Context(), Resource{InstanceID: "i", BindingID: "b"}, &osb.BindRequest{}, &osb.Binding{})
	if !strings.Contains(failure(t, err).Error(), "more than 10,000 values") {
		t.Error(err)
	}
}
