package redact

import (
	"encoding/base64"
	"testing"
)

func TestRedact(t *testing.T) {
	data := map[string]any{}
	for _, value := range []string{"hunter22", "hunter22-admin", "from-a-file\n", "5432", "<random>"} {
		data[value] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	s := Secrets{Placeholder: "<random>"}
	if s.Note(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": data}); s.Seen ||
		s.Redact("hunter22") != "hunter22" {
		t.Error("a ConfigMap is taken for a Secret")
	}
	s.Note(map[string]any{"apiVersion": "v1", "kind": "Secret", "data": data})
	for message, want := range map[string]string{
		"hunter22-admin or hunter22": "[redacted] or [redacted]",
		"aHVudGVyMjI=":               "[redacted]",
		"from-a-file.":               "[redacted].",
		"5432 <random>":              "5432 <random>",
	} {
		if got := s.Redact(message); got != want {
			t.Errorf("%q becomes %q, want %q", message, got, want)
		}
	}
}
