package composite

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/resource"
)

// minSecretLength keeps values such as a port from garbling every message.
const minSecretLength = 6

// secrets holds the secret values that a pass has seen, which a step or the
// server may quote.
type secrets struct {
	values []string
}

// note remembers the values of obj, if it is a Secret.
func (s *secrets) note(obj step.Object) {
	if resource.String(obj, "apiVersion") != "v1" || resource.String(obj, "kind") != "Secret" {
		return
	}
	for _, value := range connection.DetailsOf(obj) {
		// A value made from a file ends in a newline, which its users drop.
		if bare := bytes.TrimSpace(value); len(bare) >= minSecretLength && !slices.Contains(s.values, string(bare)) {
			s.values = append(s.values, string(bare), base64.StdEncoding.EncodeToString(value))
		}
	}
}

func (s *secrets) redact(message string) string {
	if message == "" {
		return ""
	}
	// Longest first, in case one value contains another.
	slices.SortFunc(s.values, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	for _, value := range s.values {
		message = strings.ReplaceAll(message, value, "[redacted]")
	}
	return message
}
