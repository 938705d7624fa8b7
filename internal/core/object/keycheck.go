package object

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// The maps of an object's metadata that hold keys.
const (
	InLabels      = "labels"
	InAnnotations = "annotations"
)

// A setting is a label or annotation that users write.
type setting struct {
	in string
	// values lists the choices. It is empty for free text.
	values []string
}

var booleans = []string{"true", "false"}

// settings, engineKeys and enginePrefixes are all the keys under TenonPrefix,
// without it. A test finds the constants that are missing from them.
var (
	settings = map[string]setting{
		"adopt":                    {InAnnotations, booleans},
		"aggregate-to-engine":      {InLabels, booleans},
		"allow-breaking-change":    {in: InAnnotations},
		"allow-composition-change": {in: InAnnotations},
		"allow-data-loss":          {in: InAnnotations},
		"allow-missing-value":      {in: InAnnotations},
		"allow-usages-from":        {in: InAnnotations},
		"broker":                   {InLabels, booleans},
		"cascade":                  {InAnnotations, booleans},
		"deletion-grace":           {in: InAnnotations},
		"deletion-policy":          {InAnnotations, []string{"Delete", "Orphan", "Protect"}},
		"description":              {in: InAnnotations},
		"endpoint":                 {in: InAnnotations},
		"former-name":              {in: InAnnotations},
		"insecure":                 {InAnnotations, booleans},
		"leave-composite":          {in: InAnnotations},
		"offered-to":               {in: InAnnotations},
		"replaces":                 {in: InAnnotations},
		"roll":                     {in: InLabels},
		"rotate":                   {in: InAnnotations},
		"runtime":                  {InAnnotations, []string{"image"}},
		"service-name":             {in: InAnnotations},
		"service-tags":             {in: InAnnotations},
		"timeout":                  {in: InAnnotations},
	}
	engineKeys = []string{
		"applied", "awaited", "awaits-consent", "baseline", "bucket", "by-namespace", "by-uid", "certificate",
		"claim-class", "claim-policy", "claim-uid", "class-in-use", "class-values", "composed-by", "composite-class",
		"composition-change-allowed", "content-digest", "content-hash", "copied-annotations", "copied-labels",
		"definition", "deletion-order", "edit-cause", "function-runtime", "has-infrastructure", "has-instances",
		"has-protected-resources", "held-for", "held-in", "identity", "ignored-fields", "ignored-keywords",
		"instance-id", "invalid", "kept-by", "may-hold-secrets", "name-limits", "non-default-composition", "order",
		"ordered-by-broker", "protected", "protected-by", "protects", "published-for", "reclaim-policy", "released",
		"released-from", "removals", "resources", "returned-at", "rollout-failed", "rollout-from", "schema",
		"settings", "shard", "shards", "stable-for", "unhealthy-before-rollout", "used-by", "used-consents",
		"imported", "moved-from", "pruned", "rendered-for",
		"aggregate-to-providers-edit", "aggregate-to-providers-view",
		"changes", "conversion",
		"password-generated", "password-request", "password-serial", "passwords", "passwords-read",
		"digest", "package-in-use", "provider-runtime", "runtime-namespace",
	}
	enginePrefixes = []string{"binding-", "claims-in-shard-", "secret-"}
)

func isKnownKey(name string) bool {
	_, isSetting := settings[name]
	return isSetting || slices.Contains(engineKeys, name) ||
		slices.ContainsFunc(enginePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// KeyMistake says what is wrong with a key of an object's labels or annotations,
// as a clause about the key. It returns "" for a key that is right, or is not
// meant for Tenon.
func KeyMistake(in, key string) string {
	domain, name, _ := strings.Cut(key, "/")
	s, isSetting := settings[name]
	ours := strings.HasPrefix(key, TenonPrefix)
	switch {
	case ours && isSetting && s.in != in:
		return fmt.Sprintf("has no effect among the %s: move it to metadata.%s", in, s.in)
	case ours && isKnownKey(name), !ours && (!isSetting || !resemblesTenonDomain(domain)):
		return ""
	}
	names := slices.Sorted(maps.Keys(settings))
	// Normalize the punctuation first, or it would use up the edits that a suggestion may differ by.
	meant := suggest.Closest(strings.NewReplacer("_", "-", ".", "-").Replace(name), names)
	if meant == "" {
		meant = suggest.Likeliest(name, names)
	}
	if meant == "" {
		return "is not a key of Tenon's: remove it, or use a prefix of your own"
	}
	return fmt.Sprintf("is not a key of Tenon's: did you mean %q?", TenonPrefix+meant)
}

func resemblesTenonDomain(domain string) bool {
	ours := strings.TrimSuffix(TenonPrefix, "/")
	return domain == "tenon" || domain == "tenon.io" || suggest.WithinOneEdit(domain, ours)
}

// ValueMistake says what is wrong with the value of one of Tenon's keys, or "".
func ValueMistake(key string, value any) string {
	name, ours := strings.CutPrefix(key, TenonPrefix)
	choices := settings[name].values
	if given, isString := value.(string); isString && key == LabelRoll {
		if _, _, ok := ParseRoll(given); !ok {
			return RollFormat
		}
	}
	if !ours || len(choices) == 0 || value == nil {
		return ""
	}
	given, isString := value.(string)
	switch meant := suggest.Closest(given, choices); {
	case !isString:
		return "must be a string: put it in quotes"
	case slices.Contains(choices, given):
		return ""
	case meant != "":
		return fmt.Sprintf("%.64q is unknown: did you mean %q?", given, meant)
	}
	return fmt.Sprintf("%.64q is unknown: use %s", given, text.Series(choices, "or", len(choices)))
}
