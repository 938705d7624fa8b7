package object

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"strconv"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// CompositeName returns the name of a claim's composite. Later attempts give
// other names, for when one is taken.
func CompositeName(claim string, uid types.UID, attempt int) string {
	// Kubernetes' own alphabet for generated names, which spells no words.
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256([]byte(string(uid) + "/" + strconv.Itoa(attempt)))
	suffix := make([]byte, 5)
	for i := range suffix {
		suffix[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return join(claim, string(suffix), validation.DNS1123LabelMaxLength)
}

// ComposedName returns the default name of a composed resource.
func ComposedName(prefix string, composite types.UID, resourceName string) string {
	return join(prefix, text.Digest(string(composite)+resourceName, 6), validation.DNS1123LabelMaxLength)
}

func join(prefix, suffix string, maxLength int) string {
	room := max(maxLength-len(suffix)-1, 0)
	return strings.TrimRight(prefix[:min(len(prefix), room)], "-.") + "-" + suffix
}

// NameLimits are what a custom kind's schema says of metadata.name. Zero values say nothing.
type NameLimits struct {
	MaxLength int    `json:"maxLength,omitempty"`
	Pattern   string `json:"pattern,omitempty"`
}

// NameLimitsOf reads the limits from the schema of a CRD's version, which may be nil.
func NameLimitsOf(schema *extv1.CustomResourceValidation) NameLimits {
	if schema == nil || schema.OpenAPIV3Schema == nil {
		return NameLimits{}
	}
	name := schema.OpenAPIV3Schema.Properties["metadata"].Properties["name"]
	return NameLimits{MaxLength: int(ptr.Deref(name.MaxLength, 0)), Pattern: name.Pattern}
}

// NameLimitsIn is NameLimitsOf for a structural schema.
func NameLimitsIn(schema *structuralschema.Structural) NameLimits {
	if schema == nil {
		return NameLimits{}
	}
	if v := schema.Properties["metadata"].Properties["name"].ValueValidation; v != nil {
		return NameLimits{MaxLength: int(ptr.Deref(v.MaxLength, 0)), Pattern: v.Pattern}
	}
	return NameLimits{}
}

// Fit returns a derived name in a form that a custom kind accepts. A name that fits is returned
// as it is.
func (l NameLimits) Fit(name string) string {
	return nameRule{syntax: apivalidation.NameIsDNSSubdomain, NameLimits: l}.fit(name)
}

// FitName is Fit for an object of any kind.
func FitName(name string, obj map[string]any, l NameLimits) string {
	return nameRuleOf(obj, l).fit(name)
}

// A nameRule says which names a kind accepts.
type nameRule struct {
	syntax apivalidation.ValidateNameFunc
	NameLimits
}

// controllerSuffix is the room that a CronJob needs to name a Job, and a StatefulSet to name a
// revision. Both names go into labels.
const controllerSuffix = 11

// nameRuleOf returns the rule for an object's kind. Some built-in kinds are stricter or looser than a DNS
// subdomain. Jobs and CSIDrivers allow only 63 characters, but no derived name is longer than that.
func nameRuleOf(obj map[string]any, l NameLimits) nameRule {
	const label = validation.DNS1123LabelMaxLength
	gk := RefTo(obj).GVK().GroupKind()
	switch kind := gk.String(); {
	case gk.Group == "rbac.authorization.k8s.io":
		return nameRule{syntax: func(name string, _ bool) []string { return content.IsPathSegmentName(name) }}
	case kind == "Service":
		// Only recent releases let it start with a digit.
		return nameRule{syntax: apivalidation.NameIsDNS1035Label}
	case kind == "Namespace":
		return nameRule{syntax: apivalidation.NameIsDNSLabel}
	case kind == "StatefulSet.apps":
		return nameRule{apivalidation.NameIsDNSLabel, NameLimits{MaxLength: label - controllerSuffix}}
	case kind == "Job.batch":
		return jobNameRule(Map(obj, "spec"), label)
	case kind == "CronJob.batch":
		return jobNameRule(Map(obj, "spec", "jobTemplate", "spec"), label-controllerSuffix)
	case kind == "PriorityClass.scheduling.k8s.io":
		return nameRule{syntax: notSystemName}
	}
	return nameRule{apivalidation.NameIsDNSSubdomain, l}
}

// jobNameRule allows for the host names of an indexed Job's pods, which end with the index.
func jobNameRule(spec map[string]any, maxLength int) nameRule {
	if spec["completionMode"] != "Indexed" {
		return nameRule{apivalidation.NameIsDNSSubdomain, NameLimits{MaxLength: maxLength}}
	}
	whole, _ := spec["completions"].(int64)
	fractional, _ := spec["completions"].(float64)
	lastIndex := strconv.FormatInt(max(whole, int64(fractional), 1)-1, 10)
	return nameRule{apivalidation.NameIsDNSLabel, NameLimits{MaxLength: maxLength - len("-"+lastIndex)}}
}

func notSystemName(name string, prefix bool) []string {
	if !prefix && strings.HasPrefix(name, "system-") {
		return []string{"is reserved"}
	}
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}

// fit shortens and respells the part of a name before its last hyphen, and keeps the unique suffix after it.
// If no spelling fits, it returns the name unchanged, so that the API server's error says why.
func (r nameRule) fit(name string) string {
	maxLength := min(cmp.Or(r.MaxLength, validation.DNS1123LabelMaxLength), validation.DNS1123LabelMaxLength)
	if len(name) <= maxLength && r.accepts(name) {
		return name
	}
	at := strings.LastIndexByte(name, '-')
	prefix, suffix := name[:max(at, 0)], name[at+1:]
	suffix = suffix[:min(len(suffix), max(maxLength-len("x-"), 1))]
	for _, separator := range []string{"-", ""} {
		for _, spelling := range spellings(prefix) {
			candidate := strings.ReplaceAll(join(spelling, suffix, maxLength), "-", separator)
			if len(candidate) <= maxLength && r.accepts(candidate) {
				return candidate
			}
		}
	}
	return name
}

// fitPrefix returns a generateName that the server accepts, which checks it even beside a name.
func (r nameRule) fitPrefix(prefix string) string {
	if len(r.syntax(prefix, true)) == 0 {
		return prefix
	}
	for _, spelling := range spellings(prefix) {
		if candidate := join(spelling, "", validation.DNS1123LabelMaxLength); len(r.syntax(candidate, true)) == 0 {
			return candidate
		}
	}
	return prefix
}

func (r nameRule) accepts(name string) bool {
	if len(r.syntax(name, false)) > 0 {
		return false
	}
	if r.Pattern == "" {
		return true
	}
	matches, _ := regexp.MatchString(r.Pattern, name) // The server refuses a CRD whose pattern is invalid.
	return matches
}

var notInLabel = regexp.MustCompile(`[^a-z0-9-]`)

// spellings returns a prefix as it is, as a DNS label, and as one that starts with a letter.
func spellings(prefix string) []string {
	label := strings.TrimLeft(notInLabel.ReplaceAllString(strings.ToLower(prefix), "-"), "-")
	return []string{prefix, label, "x" + label}
}
