package validate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// corpus holds public Compositions, with what Crossplane built from them.
const corpus = "../../../../shared/corpus"

func corpusCases(t *testing.T) []string {
	t.Helper()
	dirs, err := filepath.Glob(filepath.Join(corpus, "*"))
	must(t, err)
	if len(dirs) == 0 {
		t.Skipf("skipped, because %s is absent", corpus)
	}
	return dirs
}

// Crossplane ran every case, so the only errors there can be are patches that it
// passes over: those with a field that the composite does not have. Neither the
// input nor the recorded status may then have that field.
func TestCorpusHasNoFalseError(t *testing.T) {
	for _, dir := range corpusCases(t) {
		for _, f := range check(t, "", dir).Findings {
			if f.Severity != Error {
				continue
			}
			if !strings.HasSuffix(f.Field, "FieldPath") || !strings.Contains(f.Message, " has no field ") {
				t.Error(f.Text(false))
				continue
			}
			_, path, _ := manifest.Follow(readYAML(t, f.File), f.Field)
			for _, name := range []string{"input.yaml", "expected.yaml"} {
				if _, _, rest := manifest.Follow(readYAML(t, filepath.Join(dir, name)), path.(string)); rest == "" {
					t.Errorf("%s has the field of %s", name, f.Text(false))
				}
			}
		}
	}
}

func TestCorpusTyposAreFound(t *testing.T) {
	// The source of a patch from the composite, and two letters of its first field.
	source := regexp.MustCompile(`(FromCompositeFieldPath\s+fromFieldPath: "?spec\.\w\w)(\w)(\w)`)
	tried := 0
	for _, dir := range corpusCases(t) {
		text, err := os.ReadFile(filepath.Join(dir, "composition.yaml"))
		must(t, err)
		at := source.FindSubmatchIndex(text)
		definition, err := os.ReadFile(filepath.Join(dir, "definition.yaml"))
		must(t, err)
		// Where a schema takes any field, there is no typo.
		if at == nil || text[at[4]] == text[at[6]] || strings.Contains(string(definition), "preserve-unknown-fields") {
			continue
		}
		tried++
		text[at[4]], text[at[6]] = text[at[6]], text[at[4]]
		line := 1 + strings.Count(string(text[:at[4]]), "\n")
		if !slices.ContainsFunc(check(t, string(text), "-", filepath.Join(dir, "definition.yaml")).Findings,
			func(f Finding) bool { return f.File == "<stdin>" && f.Line == line && f.Suggestion != "" }) {
			t.Errorf("%s: a typo on line %d of the Composition gets no suggestion", dir, line)
		}
	}
	if tried == 0 {
		t.Error("no case has a patch to damage")
	}
}

func readYAML(t *testing.T, path string) any {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	var value any
	must(t, yaml.Unmarshal(text, &value))
	return value
}
