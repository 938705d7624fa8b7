package cli

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"github.com/tenon-dev/tenon/internal/core/text"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestShellQuote(t *testing.T) {
	for _, word := range []string{"plain", "", "a b", "it's", `"$HOME"`, "~", "a\\b*", "é;&"} {
		got, err := exec.Command("sh", "-c", "printf %s "+text.ShellQuote(word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came through a shell as %q, %v", word, got, err)
		}
	}
}

func TestJSONCannotDriveATerminal(t *testing.T) {
	const message = "a\x1b[2J\u009b31m\u202e\U000e0001\n\t\" &amp; \\"
	var out strings.Builder
	must(t, Printer{&out}.writeJSON(message))
	encoded := out.String()
	if strings.ContainsFunc(encoded, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("a control character is left in %q", encoded)
	}
	var decoded string
	if err := json.Unmarshal([]byte(encoded), &decoded); err != nil || decoded != message {
		t.Errorf("the message does not survive (%v): %s", err, encoded)
	}
}
