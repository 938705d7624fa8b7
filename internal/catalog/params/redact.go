package params

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/text"
)

const (
	// MaxText bounds a broker's text, in bytes.
	MaxText = 1024
	// minSecret keeps values such as 1 from garbling every message.
	minSecret = 3

	withheld = "[withheld, since it may quote secret parameters that have changed or cannot be read]"
)

// A Redactor removes secrets from a broker's text, and limits its length. The zero value knows no
// secrets.
type Redactor struct {
	secrets []string
	// incomplete says that the broker was sent secrets which the Redactor does not know.
	incomplete bool
}

// Hide adds the strings and numbers in a document, in the encodings in which a
// broker is likely to quote them.
func (r *Redactor) Hide(document any) {
	switch v := document.(type) {
	case nil, bool:
	case map[string]any:
		for _, item := range v {
			r.Hide(item)
		}
	case []string:
		for _, item := range v {
			r.Hide(item)
		}
	case []any:
		for _, item := range v {
			r.Hide(item)
		}
	default:
		value := fmt.Sprint(v)
		if len(strings.TrimSpace(value)) < minSecret {
			return
		}
		asJSON, _ := json.Marshal(value) // Every string encodes.
		quoted := strconv.Quote(value)
		r.secrets = append(r.secrets, strings.TrimSpace(value), string(asJSON[1:len(asJSON)-1]), quoted[1:len(quoted)-1],
			url.QueryEscape(value), url.PathEscape(value), base64.StdEncoding.EncodeToString([]byte(value)))
	}
}

// HideSent hides the secret parameters that a broker was sent. secretsDigest is their digest at
// that time. If p has other secrets by now, the old ones cannot be found, so all text is withheld.
func (r *Redactor) HideSent(p Parameters, secretsDigest string) {
	r.Hide(p.Secret)
	r.incomplete = r.incomplete || secretsDigest != "" && p.digestKey.keyed(secretsDigest) != p.SecretsDigest
}

// Message is Text for a broker's description of a failure or an operation. It also removes
// credentials from URLs, such as those of the broker's own back end.
func (r *Redactor) Message(said string) string { return redact.Credentials(r.Text(said)) }

// Text returns the text without secrets, on one line and at most MaxText long.
func (r *Redactor) Text(said string) string {
	if r.incomplete && said != "" {
		return withheld
	}
	slices.SortFunc(r.secrets, redact.LongestFirst)
	r.secrets = slices.Compact(r.secrets)
	pairs := make([]string, 0, 2*len(r.secrets))
	for _, secret := range r.secrets {
		pairs = append(pairs, secret, redact.Mark)
	}
	said = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, strings.NewReplacer(pairs...).Replace(said))
	if len(said) <= MaxText {
		return said
	}
	return text.Truncate(said, MaxText, "") + "..."
}
