package gotemplate

import (
	"encoding/base64"
	"text/template"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/extraresources"
)

// helpers returns the functions that use the instance.
func (in *instance) helpers() template.FuncMap {
	return template.FuncMap{
		"include":      in.include,
		"fromYaml":     func(text string) (any, error) { return in.read(text, in.fromYAML) },
		"mustFromJson": func(text string) (any, error) { return in.read(text, fromJSON) },
		"fromJson": func(text string) (any, error) {
			value, err := in.read(text, fromJSON)
			if !errors.As(err, new(placeError)) && !errors.As(err, new(limitError)) {
				err = nil // As in Sprig, what is not JSON gives nil.
			}
			return value, err
		},

		"merge":              in.merger(false),
		"mustMerge":          in.merger(false),
		"mergeOverwrite":     in.merger(true),
		"mustMergeOverwrite": in.merger(true),

		"getCompositeResource": func(req map[string]any) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "composite", "resource")
		},
		"getComposedResource": func(req map[string]any, name string) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "resources", name, "resource")
		},
		"getComposedConnectionDetails": func(req map[string]any, name string) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "resources", name, "connectionDetails")
		},
		"getExtraResources": func(req map[string]any, name string) ([]any, error) {
			return extract[[]any](in, req, "requiredResources", name, "items")
		},
		"getExtraResourcesFromContext": func(req map[string]any, name string) ([]any, error) {
			return extract[[]any](in, req, "context", extraresources.ContextKey, name, "items")
		},
	}
}

// read parses a helper's argument. One that is all data is parsed on purpose;
// in one that the template has put together, data stays in its place.
func (in *instance) read(text string, parse parser) (any, error) {
	if t := in.trace(text); t.isMixed() {
		return in.confine(t, parse)
	}
	return parse(text, false)
}

// extract returns a part of the request, or nil. A change to it does not change the request.
func extract[T any](in *instance, req map[string]any, path ...string) (T, error) {
	var part T
	value := object.Value(req, path...)
	size, err := in.visit(value)
	if err == nil {
		err = in.spend(float64(size) / (2 * itemSize))
	}
	if err == nil {
		part, _ = in.own(value).(T)
	}
	return part, err
}

func getCredentialData(req map[string]any, name string) map[string][]byte {
	data := object.Map(req, "credentials", name, "credentialData", "data")
	if data == nil {
		return nil
	}
	secret, total := map[string][]byte{}, 0
	for key := range data {
		text := object.String(data, key)
		// A template can put anything here; past the limit, the call is refused.
		if total > maxValueSize {
			break
		}
		secret[key], _ = base64.StdEncoding.DecodeString(text)
		total += len(text) / 2
	}
	return secret
}

// A condition is what getResourceCondition returns. Templates know its fields by
// their Go names, and toYaml writes them in lower case.
type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message,omitempty"`
	ObservedGeneration int64       `json:"observedGeneration,omitempty"`
}

// getResourceCondition takes an object, or the request's entry for one.
func getResourceCondition(conditionType string, of map[string]any) condition {
	if object.Slice(of, "resource", "status", object.FieldConditions) != nil {
		of = object.Map(of, "resource")
	}
	c := object.ConditionOf(of, conditionType)
	if c == (object.Condition{}) {
		return condition{Type: conditionType, Status: object.Unknown}
	}
	return condition{c.Type, c.Status, metav1.NewTime(c.Since()), c.Reason, c.Message, c.ObservedGeneration}
}

func choose(choices []string, randomIndex func(n int) int) (string, error) {
	if len(choices) == 0 {
		return "", errors.New("needs at least one choice")
	}
	return choices[randomIndex(len(choices))], nil
}

// merger returns Sprig's merge or mergeOverwrite. Sprig's own can tie dicts into
// a cycle halfway through a merge, and then follow it until the stack overflows.
func (in *instance) merger(overwrite bool) func(dst map[string]any, sources ...map[string]any) (any, error) {
	return func(dst map[string]any, sources ...map[string]any) (any, error) {
		for _, src := range sources {
			if dst == nil && src != nil {
				dst = map[string]any{}
			}
			if err := in.merge(dst, src, overwrite, 0); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
}

func (m *meter) merge(dst, src map[string]any, overwrite bool, depth int) error {
	if depth > maxValueDepth {
		return errTooDeep
	}
	if err := m.spend(float64(2 * len(src))); err != nil {
		return err
	}
	before := len(dst)
	for key, value := range src {
		into, _ := dst[key].(map[string]any)
		if from, ok := value.(map[string]any); ok && into != nil {
			if err := m.merge(into, from, overwrite, depth+1); err != nil {
				return err
			}
			if len(into) > 0 {
				continue
			}
		}
		if overwrite || value != nil && object.IsEmpty(dst[key]) {
			dst[key] = value
		}
	}
	return m.allocate((len(dst) - before) * entrySize)
}
