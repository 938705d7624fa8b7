package password

import (
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Whatever the annotations say, a password is replaced only on request, and only once for each.
func FuzzAnnotations(f *testing.F) {
	f.Add("stored", "2", "0011223344556677,", "2026-01-01T00:00:00Z", `{"db":{"serial":3,"request":"a,b"}}`, "now")
	f.Add("stored", "9223372036854775807", "", "never", `{"db":{"serial":-1}}`, "")
	f.Add("", "", "", "", `{"db":{"serial":1}}`, "again")
	f.Add("", "x", ",,", "", `[`, "")
	f.Fuzz(func(t *testing.T, value, serial, requests, generated, record, request string) {
		secret, composite := map[string]any{}, map[string]any{}
		Password{Value: value}.Fill(secret)
		object.Set(secret, map[string]any{
			object.AnnotationPasswordSerial: serial, object.AnnotationPasswordRequest: requests,
			object.AnnotationPasswordGenerated: generated,
		}, "metadata", "annotations")
		object.Set(composite, map[string]any{object.AnnotationPasswords: record, object.AnnotationRotate: request},
			"metadata", "annotations")
		in := InputOf(composite, time.Unix(1e9, 0))

		first, err := in.Next("db", Of(secret), MinLength)
		if value != "" && (err != nil || request == "" && first.Value != value) {
			t.Fatalf("a stored password was lost: %v", err)
		}
		if err != nil {
			return
		}
		first.Fill(secret)
		if second, err := in.Next("db", Of(secret), MinLength); err != nil || second.Value != first.Value {
			t.Errorf("the next render replaced the password: %v", err)
		}
	})
}

// No schedule replaces a password that is younger than minAge.
func FuzzSchedule(f *testing.F) {
	for _, schedule := range []string{"0 3 1 * *", "* * * * *", "@every 1ns", "@every -1h", "@monthly"} {
		f.Add(schedule, uint32(1_772_000_039))
	}
	f.Fuzz(func(t *testing.T, schedule string, seconds uint32) {
		s, err := ParseSchedule(schedule)
		if err != nil {
			t.Skip()
		}
		p := Password{Generated: time.Unix(int64(seconds), 0)}
		if due := s.Due(p); !due.IsZero() && due.Sub(p.Generated) < minAge {
			t.Errorf("a password of %s is due at %s", p.Generated, due)
		}
	})
}
