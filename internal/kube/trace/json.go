package trace

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/pkg/errors"
)

// JSON returns the result for a program, with every message whole.
func (r *Result) JSON() (string, error) {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return "", errors.Wrap(err, "cannot encode the tree")
	}
	// The encoder lets through the controls beyond ASCII's, which terminals obey too.
	for _, c := range encoded.String() {
		if c == '\n' || unicode.IsGraphic(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.Encode([]rune{c}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}
