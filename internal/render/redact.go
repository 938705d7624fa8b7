package render

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller/connection"
)

// minSecretLength keeps values such as a port from garbling every message.
const minSecretLength = 6

// secrets holds the secret values that a render has seen, which a step may quote.
type secrets struct {
	values map[string]bool
	// replacer is nil when values have changed since it was made.
	replacer *strings.Replacer
}

// note remembers the values of obj, if it is a Secret.
func (s *secrets) note(obj Object) {
	if !IsSecret(obj) {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, value := range connection.DetailsOf(obj) {
		if bare := string(bytes.TrimSpace(value)); len(bare) >= minSecretLength && bare != Random && !s.values[bare] {
			s.values[bare], s.values[base64.StdEncoding.EncodeToString(value)], s.replacer = true, true, nil
		}
	}
}

func (s *secrets) redact(message string) string {
	if message == "" {
		return ""
	}
	if s.replacer == nil {
		// Longest first, in case one value contains another.
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
		var pairs []string
		for _, value := range slices.SortedFunc(maps.Keys(s.values), longestFirst) {
			pairs = append(pairs, value, "[redacted]")
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(message)
}

// hide redacts every message of a tree.
func (s *secrets) hide(top *Composite) {
	redactError := func(err error) error {
		if err == nil || s.redact(err.Error()) == err.Error() {
			return err
		}
		return errors.New(s.redact(err.Error()))
	}
	for _, c := range top.Composites() {
		c.Err, c.secrets = redactError(c.Err), s
		for i := range c.Results {
			c.Results[i].Message = s.redact(c.Results[i].Message)
		}
		for _, r := range c.Resources {
			r.Err, r.Waiting = redactError(r.Err), s.redact(r.Waiting)
		}
	}
}
