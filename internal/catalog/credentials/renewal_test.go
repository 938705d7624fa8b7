package credentials

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

func TestSchedule(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(d string) string {
		if parsed, err := time.ParseDuration(d); err == nil {
			return now.Add(parsed).Format("2006-01-02T15:04:05.0Z")
		}
		return d
	}
	in := func(t *metav1.Time) string {
		if t == nil {
			return "never"
		}
		return t.Sub(now).String()
	}
	for _, c := range []struct {
		expires, renew string
		successor      bool
		want           string
	}{
		{"", "", false, "never"},
		{"soon", "later", false, "never"},
		{"100s", "", false, "1m20s"},
		{"100s", "50s", false, "45s"},
		{"", "1000h", false, "999h0m0s"},
		{"100s", "200s", false, "1m20s"},
		{"100s", "-10s", false, "-9s"},
		{"100s", "-10s", true, "1m20s"},
		{"-5s", "-10s", true, "5m0s"},
	} {
		if _, renew := Lifetime(&osb.BindingMetadata{ExpiresAt: at(c.expires), RenewBefore: at(c.renew)}, now,
			c.successor); in(renew) != c.want {
			t.Errorf("%+v: renews in %s", c, in(renew))
		}
	}
}
