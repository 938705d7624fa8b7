// Package redact keeps secret values out of messages.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/resource"
)

const (
	// Mark stands where a value was.
	Mark = "[redacted]"
	// minLength keeps values such as a port from garbling every message.
	minLength = 6
)

// LongestFirst is the order in which to replace values, in case one contains another.
func LongestFirst(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }

// Secrets holds the values of the Secrets that a render has seen, which a step or
// the server may quote.
type Secrets struct {
	// Placeholder is a value that only stands for a secret one, and is left alone.
	Placeholder string
	// Seen says that a Secret has been noted, whatever it held.
	Seen bool

	values []string // Longest first.
}

// Note remembers the values of obj, if it is a Secret.
func (s *Secrets) Note(obj map[string]any) {
	if !resource.IsSecret(obj) {
		return
	}
	s.Seen = true
	data := resource.Map(obj, "data")
	for key := range data {
		value, _ := base64.StdEncoding.DecodeString(resource.String(data, key)) // The server takes nothing else.
		// A value made from a file ends in a newline, which its users drop.
		bare := string(bytes.TrimSpace(value))
		if len(bare) >= minLength && bare != s.Placeholder && s.add(bare) {
			s.add(base64.StdEncoding.EncodeToString(value))
		}
	}
}

func (s *Secrets) add(value string) (added bool) {
	at, known := slices.BinarySearchFunc(s.values, value, LongestFirst)
	if !known {
		s.values = slices.Insert(s.values, at, value)
	}
	return !known
}

// Redact returns a message without the values, and without credentials in URLs and DSNs.
func (s *Secrets) Redact(message string) string {
	for _, value := range s.values {
		message = strings.ReplaceAll(message, value, Mark)
	}
	return Credentials(message)
}
