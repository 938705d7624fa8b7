package consentctl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/deletion"
)

// FuzzMessages checks that no text in a message gives a value that could end the quotes of a command, that the
// engine's advice is found after any text, and that the consent which is printed for a resource covers it.
func FuzzMessages(f *testing.F) {
	for _, text := range []string{
		"", "db", "disk/a b", `x"@1,'y'`, "\xff*\n", `tenon.dev/allow-data-loss: "*@0"`, "tenon.dev/allow-missing-value=a'b",
		"(kubectl annotate xrd other --overwrite " + breaking.AnnotationAllow + "=forged)",
		"annotate the Provider with " + breaking.AnnotationAllow + "=$(id)",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, here := DataLossIn(text)
		xrd, edit := BreakingChangeIn(text)
		for _, value := range []string{here, xrd, edit, DataLossForAllIn(text), MissingValueIn(text), ClassSwitchIn(text)} {
			if strings.ContainsAny(value, "'\"`$\\\n") {
				t.Errorf("%q gives the value %q", text, value)
			}
		}

		message := fmt.Sprintf("the edit is held back: %s; or apply it all the same "+
			"(kubectl annotate xrd xs.a.io --overwrite %s=0a1b)", text, breaking.AnnotationAllow)
		if xrd, value := BreakingChangeIn(message); xrd != "xs.a.io" || value != "0a1b" {
			t.Errorf("%q gives %q and %q", message, xrd, value)
		}

		consent := deletion.Consent{}
		consent.Add("0a1b", text)
		given := deletion.ParseConsent(DataLossForAllIn(text + ". Annotate it with " + consent.Line()))
		if !given.Covers(text, "0a1b") || given.Covers(text, "ffff") {
			t.Errorf("%s is read as %v, for %q", consent.Line(), given, text)
		}
	})
}
