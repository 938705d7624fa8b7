// Package comptest runs CompositionTests: an input, what is observed, and what
// the render is expected to be.
package comptest

import (
	stderrors "errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/json"

	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// snapshotExtension keeps a snapshot from being read as a manifest, and --update
// from overwriting anything else.
const snapshotExtension = ".snapshot"

// A Test is a CompositionTest.
type Test struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// A Spec is what a Test holds. Its paths are relative to the Test's file.
type Spec struct {
	// Files are read after the documents that the Test was found among.
	Files []string `json:"files"`
	Cases []Case   `json:"cases"`
}

// A Case is one render. Resources go by their paths, as in render.Input.
type Case struct {
	Name string `json:"name"`
	// One of Input and InputFile gives the claim or composite.
	Input     render.Object `json:"input"`
	InputFile string        `json:"inputFile"`

	// Objects exist for this case alone.
	Objects []render.Object `json:"objects"`
	// Observed is laid over each resource once that is rendered. An entry with an
	// apiVersion and a kind exists from the start.
	Observed map[string]render.Object `json:"observed"`
	// ObservedConnectionDetails holds the data of resources' connection Secrets.
	ObservedConnectionDetails map[string]map[string]string `json:"observedConnectionDetails"`
	AssumeReady               bool                         `json:"assumeReady"`
	Context                   map[string]any               `json:"context"`

	Expect   Expect `json:"expect"`
	Snapshot string `json:"snapshot"`
}

// Expect is what must hold of a render. Objects match as subsets, in which null
// stands for an absent field.
type Expect struct {
	Composite         render.Object            `json:"composite"`
	Resources         map[string]render.Object `json:"resources"`
	Absent            []string                 `json:"absent"`
	Ready             *bool                    `json:"ready"`
	ConnectionDetails map[string]*string       `json:"connectionDetails"`
	// Warnings are parts of warnings. An empty list means that there are none.
	Warnings *[]string `json:"warnings"`
	// Error is a part of the failure. Without it, there must be none.
	Error *string `json:"error"`
}

// Decode reads a test, and reports every mistake in its form.
func Decode(doc manifest.Document) (*Test, error) {
	t, problems := parse(doc)
	var mistakes []error
	for _, p := range problems {
		// The decoder's messages hold their own paths.
		text := p.String()
		if p.Path == "" || strings.Contains(p.Message, strconv.Quote(p.Path)) {
			text = p.Message
		}
		mistakes = append(mistakes, errors.Errorf("%s: %s", doc, text))
	}
	return t, stderrors.Join(mistakes...)
}

// Problems returns the mistakes that Decode reports, each with its field.
func Problems(doc manifest.Document) []step.Problem {
	_, problems := parse(doc)
	return problems
}

func parse(doc manifest.Document) (*Test, []step.Problem) {
	if want := v1alpha1.GroupVersion.WithKind(manifest.TestKind.Kind); doc.Object.GroupVersionKind() != want {
		return nil,
			[]step.Problem{{Message: fmt.Sprintf("a test has apiVersion %s and kind %s", want.GroupVersion(), want.Kind)}}
	}
	t := &Test{}
	var unknown []error
	data, err := utiljson.Marshal(doc.Object.Object)
	if err == nil {
		unknown, err = json.UnmarshalStrict(data, t)
	}
	if err != nil {
		return nil, []step.Problem{{Message: err.Error()}}
	}
	var problems []step.Problem
	for _, err := range unknown {
		p := step.Problem{Message: err.Error()}
		if field := json.FieldError(nil); errors.As(err, &field) {
			p.Path = field.FieldPath()
		}
		problems = append(problems, p)
	}
	// A misspelt key would also show as a missing one.
	if len(problems) > 0 {
		return t, problems
	}
	for _, line := range t.problems() {
		path, message, _ := strings.Cut(line, ": ")
		problems = append(problems, step.Problem{Path: path, Message: message})
	}
	return t, problems
}

func (t *Test) problems() []string {
	if len(t.Spec.Cases) == 0 {
		return []string{"spec.cases: is required: list at least one case"}
	}
	var problems []string
	for i, c := range t.Spec.Cases {
		own := c.problems()
		first := slices.IndexFunc(t.Spec.Cases, func(other Case) bool { return other.Name == c.Name })
		if c.Name != "" && first < i {
			own = append(own, fmt.Sprintf("name: cases[%d] is also named %q: rename one of them", first, c.Name))
		}
		for _, problem := range own {
			problems = append(problems, fmt.Sprintf("spec.cases[%d].%s", i, problem))
		}
	}
	return problems
}

func (c *Case) problems() []string {
	var problems []string
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	e := c.Expect
	expectations := len(e.Composite) + len(e.Resources) + len(e.Absent) + len(e.ConnectionDetails)
	refuse(c.Name == "", "name: is required")
	refuse((c.Input == nil) == (c.InputFile == ""), "input: give the claim or composite either here or in inputFile")
	refuse(expectations == 0 && e.Ready == nil && e.Warnings == nil && e.Error == nil && c.Snapshot == "",
		"expect: the case expects nothing: give it an expectation or a snapshot")
	refuse(e.Error != nil && *e.Error == "",
		"expect.error: is empty: give a part of the message, or remove it to expect no error")
	refuse(e.Warnings != nil && slices.Contains(*e.Warnings, ""),
		"expect.warnings: an entry is empty: give a part of the message")
	refuse(c.Snapshot != "" && (filepath.Ext(c.Snapshot) != snapshotExtension || !filepath.IsLocal(c.Snapshot)),
		"snapshot: %q must end in %s, and lie in the test's folder or below it", c.Snapshot, snapshotExtension)
	for _, path := range slices.Sorted(maps.Keys(e.Resources)) {
		refuse(e.Resources[path] == nil,
			"expect.resources.%s: is empty: list its fields, write {} if it only has to exist, or move it to absent", path)
		refuse(slices.Contains(e.Absent, path), "expect.absent: %s is in expect.resources too: remove one", path)
	}
	return problems
}
