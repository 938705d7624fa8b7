package comptest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// A verdict collects how a render differs from what a case expects.
type verdict struct {
	*loaded
	tree *render.Composite
	// resources holds those that rendered, by path.
	resources map[string]*render.Resource
	failures  []string
}

func (v *verdict) failf(format string, args ...any) {
	v.failures = append(v.failures, fmt.Sprintf(format, args...))
}

func (c *loaded) check(tree *render.Composite, err error) []string {
	v := &verdict{loaded: c, tree: tree, resources: map[string]*render.Resource{}}
	switch want := c.Expect.Error; {
	case want == nil && err != nil:
		return []string{"unexpected error: " + err.Error()}
	case want != nil && err == nil:
		v.failf("want an error that says %q, got none", *want)
	case want != nil && !strings.Contains(err.Error(), *want):
		v.failf("want an error that says %q, got: %v", *want, err)
	}
	for path, r := range tree.AllResources() {
		if r.Err == nil {
			v.resources[path] = r
		}
	}
	v.checkComposite()
	v.checkResources()
	v.checkDetails()
	v.checkWarnings()
	if err == nil {
		v.checkObserved()
	}
	return v.failures
}

func (v *verdict) checkComposite() {
	if want := v.Expect.Ready; want != nil && *want != v.tree.Ready() {
		why := object.ConditionOf(v.tree.Object, object.TypeReady).Message
		v.failf("%s", strings.TrimSuffix(fmt.Sprintf("ready: want %t, got %t: %s", *want, !*want, why), ": "))
	}
	switch {
	case len(v.Expect.Composite) == 0:
	case v.tree.Object == nil:
		v.failf("composite: there is none")
	default:
		v.match("composite", v.Expect.Composite, v.tree.Shown())
	}
}

func (v *verdict) checkResources() {
	for _, path := range slices.Sorted(maps.Keys(v.Expect.Resources)) {
		if r := v.resources[path]; r != nil {
			v.match("resource "+path, v.Expect.Resources[path], withStringData(r.Shown()))
		} else {
			v.failf("resource %s: %s", path, v.whyMissing(path))
		}
	}
	for _, path := range v.Expect.Absent {
		if r := v.resources[path]; r != nil {
			v.failf("resource %s: want it absent, got %s", path, r.Ref)
		}
	}
}

func (v *verdict) match(subject string, want, got render.Object) {
	differences := subset(want, got)
	for _, d := range differences {
		v.failf("%s: %s", subject, d)
	}
	// A misspelt field that is expected to be absent would always be.
	if len(differences) == 0 {
		v.checkFields(subject, want, object.RefTo(got))
	}
}

// checkFields reports the fields of a part of an object that its kind lacks.
func (v *verdict) checkFields(subject string, part render.Object, of object.Ref) {
	if kind, err := v.cluster.Kind(of.GVK()); err == nil {
		for _, path := range kind.Prune(runtime.DeepCopyJSON(part)) {
			v.failf("%s: %s: kind %s has no such field", subject, path, of.Kind)
		}
	}
}

// withStringData lets a Secret be expected in plain text too.
func withStringData(obj render.Object) render.Object {
	if object.IsSecret(obj) {
		for key, value := range connection.DetailsOf(obj) {
			object.Set(obj, string(value), "stringData", key)
		}
	}
	return obj
}

func (v *verdict) whyMissing(path string) string {
	for prefix, c := range v.tree.Composites() {
		if name, below := strings.CutPrefix(path, prefix); below && c.Withheld[name] != "" {
			return "it is withheld: " + c.Withheld[name]
		}
	}
	if len(v.resources) == 0 {
		return "it is not rendered, nor is any other"
	}
	return "it is not rendered; these are: " + strings.Join(slices.Sorted(maps.Keys(v.resources)), ", ")
}

func (v *verdict) checkDetails() {
	for _, key := range slices.Sorted(maps.Keys(v.Expect.ConnectionDetails)) {
		got, found := v.tree.ConnectionDetails[key]
		switch want := v.Expect.ConnectionDetails[key]; {
		case want == nil && found:
			v.failf("connection detail %s: want it absent, got a value", key)
		case want != nil && !found:
			v.failf("connection detail %s: it is absent; the keys are %q",
				key, slices.Sorted(maps.Keys(v.tree.ConnectionDetails)))
		case want != nil && *want != string(got):
			v.failf("connection detail %s: %s", key, maskedDifference)
		}
	}
}

func (v *verdict) checkWarnings() {
	if v.Expect.Warnings == nil {
		return
	}
	got := v.tree.Warnings()
	listed := "none"
	if len(got) > 0 {
		listed = "these:\n" + strings.Join(got, "\n")
	}
	if len(*v.Expect.Warnings) == 0 && len(got) > 0 {
		v.failf("want no warnings, got %s", listed)
	}
	for _, want := range *v.Expect.Warnings {
		if !slices.ContainsFunc(got, func(warning string) bool { return strings.Contains(warning, want) }) {
			v.failf("want a warning that says %q, got %s", want, listed)
		}
	}
}

// checkObserved reports what was observed in vain, which is likely misspelt.
func (v *verdict) checkObserved() {
	check := func(field, path string) *render.Resource {
		r := v.resources[path]
		if r == nil && !slices.Contains(v.Expect.Absent, path) {
			v.failf("%s.%s: %s. Correct the name, or list it in expect.absent", field, path, v.whyMissing(path))
		}
		return r
	}
	for _, path := range slices.Sorted(maps.Keys(v.Observed)) {
		if r := check("observed", path); r != nil {
			v.checkFields("observed."+path, v.Observed[path], r.Ref)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(v.ObservedConnectionDetails)) {
		if r := check("observedConnectionDetails", path); r != nil {
			if _, named := object.SecretRef(r.Object); !named {
				v.failf("observedConnectionDetails.%s: the engine would not read them: "+
					"give the resource a spec.writeConnectionSecretToRef with a name and a namespace", path)
			}
		}
	}
}
