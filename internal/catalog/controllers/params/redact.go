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
)

const (
	// MaxText bounds a broker's text, in bytes.
	MaxText = 1024
	// minSecret keeps values such as 1 from garbling every message.
	minSecret = 3

	withheld = "[withheld, since it may quote secret parameters that have changed or cannot be read]"
)

// A Redactor makes a broker's text fit to show. The zero value only bounds it.
type Redactor struct {
	secrets []string
	// blind says that the broker knows secrets that the Redactor does not.
	blind bool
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

// HideSent hides the secret parameters that a broker was sent, given the digest
// that they had then. If p no longer has them, all text is withheld.
func (r *Redactor) HideSent(p Parameters, secretsDigest string) {
	r.Hide(p.Secret)
	r.blind = r.blind || secretsDigest != "" && p.digestKey.keyed(secretsDigest) != p.SecretsDigest
}

// Message is Text for the broker's account of a failure or an operation, which may
// also have the credentials of its own back end in a URL.
func (r *Redactor) Message(text string) string { return redact.Credentials(r.Text(text)) }

// Text returns the text without secrets, on one line and at most MaxText long.
func (r *Redactor) Text(text string) string {
	if r.blind && text != "" {
		return withheld
	}
	slices.SortFunc(r.secrets, redact.LongestFirst)
	r.secrets = slices.Compact(r.secrets)
	pairs := make([]string, 0, 2*len(r.secrets))
	for _, secret := range r.secrets {
		pairs = append(pairs, secret, redact.Mark)
	}
	text = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, strings.NewReplacer(pairs...).Replace(text))
	if len(text) > MaxText {
		return strings.ToValidUTF8(text[:MaxText], "") + "..."
	}
	return text
}
