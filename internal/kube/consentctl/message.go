package consentctl

import (
	"regexp"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// The engine states each consent in a message, which is all that a tenant can read. A message quotes users and
// providers too, so a value is taken only if it has no character that could end the quotes of a command.
var (
	dataLossLine = regexp.QuoteMeta(object.AnnotationAllowDataLoss) + `: "([\w/.#*,@ -]+)"`
	// A hold that ends by itself is offered with other words, and is left out.
	dataLossHere = regexp.MustCompile(
		` ?To allow that for all claims, [^.]+\. To allow it here, annotate the \w+ with ` + dataLossLine)
	dataLossForAll = regexp.MustCompile(dataLossLine + `$`)
	missingValue   = regexp.MustCompile(regexp.QuoteMeta(object.AnnotationAllowMissingValue) + `=(\w+)`)
	classSwitch    = regexp.MustCompile(regexp.QuoteMeta(class.AnnotationAllowChange) + `: ([\w.-]*\w)$`)

	breakingValue = regexp.QuoteMeta(breaking.AnnotationAllow) + `=([\w.-]*\w)`
	breakingEdit  = regexp.MustCompile(`kubectl annotate xrd (\w[\w.-]*) --overwrite ` + breakingValue + `\)|` +
		`annotate the Provider with ` + breakingValue)
	// The end is anchored, since the objections quote stored objects, whose text may read like the engine's advice.
	heldMessage = regexp.MustCompile(`(?s)is held back: (.*); or apply it all the same \(kubectl annotate xrd (\S+) ` +
		`--overwrite ` + breakingValue + `\)(?:; [^()]*)?$`)
)

// DataLossIn splits the message of a claim's or a composite's condition DeletionHeld into what is held, and the value
// that allows it for that object.
func DataLossIn(message string) (change, value string) {
	return dataLossHere.ReplaceAllString(message, ""), values(dataLossHere, message, " ")
}

// DataLossForAllIn returns the value that the message of a Composition's condition DeletionHeld asks for, or "".
func DataLossForAllIn(message string) string { return values(dataLossForAll, message, " ") }

// MissingValueIn returns the value of allow-missing-value that a message asks for, or "".
func MissingValueIn(message string) string { return values(missingValue, message, ",") }

// ClassSwitchIn returns the value that a message asks for to allow a switch of class, or "".
func ClassSwitchIn(message string) string { return values(classSwitch, message, "") }

// BreakingChangeIn returns the value that the message of an XRD or a package asks for, or "". It goes on the XRD that
// is named or, if none is, on the Provider.
func BreakingChangeIn(message string) (xrd, value string) {
	all := breakingEdit.FindAllStringSubmatch(message, -1)
	if len(all) == 0 {
		return "", ""
	}
	// The engine's advice comes after whatever it quotes of stored objects.
	last := all[len(all)-1]
	return last[1], last[2] + last[3]
}

// values joins what a pattern's group matches in a message.
func values(pattern *regexp.Regexp, message, separator string) string {
	var all []string
	for _, match := range pattern.FindAllStringSubmatch(message, -1) {
		all = append(all, match[1])
	}
	return strings.Join(text.Unique(all), separator)
}
