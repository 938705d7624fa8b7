package comptest

import (
	"bytes"
	stderrors "errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/launch"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// A Suite is the cases of some tests, with every file that they name read.
type Suite struct {
	cases []*loaded
	// worlds holds one entry for each list of files, so that the tests which
	// share one compile its Compositions once.
	worlds map[string]*world
	// scope numbers the scope that is being loaded, whose worlds are its own.
	scope     int
	snapshots map[string]string
	launcher  *launch.Launcher
}

// A world is the documents that a test runs among.
type world struct {
	cluster  *kinds.Cluster
	renderer *render.Renderer
}

// loaded is a case that is ready to run.
type loaded struct {
	Case
	*world
	test manifest.Document
	// snapshot is the file's path from the working directory.
	snapshot string
}

func (c *loaded) fullName() string { return c.test.Object.GetName() + "/" + c.Name }

// Load finds the tests among documents. It reports every mistake in them, and
// that there are none. Close the Suite after use.
func Load(docs []manifest.Document, o render.Options) (*Suite, error) {
	o.Strict, o.Repeatable = true, true
	s := &Suite{worlds: map[string]*world{}, snapshots: map[string]string{}, launcher: o.Launcher}
	var mistakes []error
	seen := map[string]bool{}
	for _, scope := range manifest.Scopes(docs) {
		s.scope++
		for _, doc := range scope.Own {
			// A file may be named twice, as when its folder is named too.
			place := fmt.Sprint(filepath.Clean(doc.File), doc.Line, doc.ChangedBy)
			if LooksLikeTest(doc) && !seen[place] {
				seen[place] = true
				mistakes = append(mistakes, s.add(doc, scope.All, o))
			}
		}
	}
	if len(seen) == 0 {
		return nil, errors.Errorf("no tests found: no document is of kind %s", manifest.TestKind.Kind)
	}
	if err := stderrors.Join(mistakes...); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// LooksLikeTest is generous, so that a slip in a test's type is not a silent pass.
func LooksLikeTest(doc manifest.Document) bool {
	gvk := doc.Object.GroupVersionKind()
	hasCases := object.Value(doc.Object.Object, "spec", "cases") != nil
	return gvk.Group == manifest.TestKind.Group && hasCases ||
		gvk.Kind == manifest.TestKind.Kind && (strings.Contains(doc.Object.GetAPIVersion(), "tenon") || hasCases)
}

// Close drops the connections to functions.
func (s *Suite) Close() {
	for _, w := range s.worlds {
		w.renderer.Close()
	}
}

// Keep drops the cases whose name, as TEST/CASE, does not match.
func (s *Suite) Keep(pattern *regexp.Regexp) error {
	total := len(s.cases)
	s.cases = slices.DeleteFunc(s.cases, func(c *loaded) bool { return !pattern.MatchString(c.fullName()) })
	if len(s.cases) == 0 {
		return errors.Errorf("no tests found: %q matches none of the %d names, which have the form TEST/CASE", pattern, total)
	}
	return nil
}

// Names returns the name of each case, as TEST/CASE.
func (s *Suite) Names() []string {
	var names []string
	for _, c := range s.cases {
		names = append(names, c.fullName())
	}
	return names
}

func (s *Suite) add(doc manifest.Document, among []manifest.Document, o render.Options) error {
	test, err := Decode(doc)
	if err != nil {
		return err
	}
	var files []string
	for _, file := range test.Spec.Files {
		path, err := doc.Locate(file)
		if err != nil {
			return errors.Wrapf(err, "%s: spec.files", doc)
		}
		files = append(files, path)
	}
	w, err := s.world(among, files, o)
	if err != nil {
		return errors.Wrap(err, doc.String())
	}
	var mistakes []error
	for i := range test.Spec.Cases {
		c := &loaded{Case: test.Spec.Cases[i], world: w, test: doc}
		s.cases = append(s.cases, c)
		mistakes = append(mistakes,
			errors.Wrapf(stderrors.Join(c.readObjects(), s.reserveSnapshot(c)), "%s: spec.cases[%d]", doc, i))
	}
	return stderrors.Join(mistakes...)
}

func (s *Suite) world(among []manifest.Document, files []string, o render.Options) (*world, error) {
	key := fmt.Sprintf("%d %q", s.scope, files)
	if s.worlds[key] == nil {
		own, err := manifest.Lenient.Read(files...)
		if err != nil {
			return nil, errors.Wrap(err, "spec.files")
		}
		cluster, err := kinds.New(slices.Concat(among, own))
		if err != nil {
			return nil, err
		}
		s.worlds[key] = &world{cluster, render.New(cluster, o)}
	}
	return s.worlds[key], nil
}

func (s *Suite) reserveSnapshot(c *loaded) error {
	if c.Snapshot == "" {
		return nil
	}
	var err error
	if c.snapshot, err = locateSnapshot(c.test, c.Snapshot); err != nil {
		return errors.Wrapf(err, "snapshot: %s must be a file in the test's folder or below it", c.Snapshot)
	}
	if other, taken := s.snapshots[c.snapshot]; taken {
		return errors.Errorf("snapshot: %s is also that of %s: give each case its own", c.snapshot, other)
	}
	s.snapshots[c.snapshot] = c.fullName()
	return nil
}

// readObjects leaves the input in Input, and checks that each object has a type and a name.
func (c *loaded) readObjects() error {
	for i, obj := range c.Objects {
		if err := checkObject(obj); err != nil {
			return errors.Wrapf(err, "objects[%d]", i)
		}
	}
	if c.InputFile == "" {
		return errors.Wrap(checkObject(c.Input), "input")
	}
	path, err := c.test.Locate(c.InputFile)
	if err != nil {
		return errors.Wrap(err, "inputFile")
	}
	docs, err := manifest.Lenient.Read(path)
	if err != nil {
		return errors.Wrap(err, "inputFile")
	}
	// A claim often shares its file with its Namespace, or a Secret.
	var inputs []render.Object
	for _, doc := range docs {
		if obj := doc.Object.Object; len(docs) == 1 || c.renderer.Composes(doc.Object.GroupVersionKind().GroupKind()) {
			inputs = append(inputs, obj)
		} else {
			c.Objects = slices.Insert(c.Objects, 0, obj)
		}
	}
	if len(inputs) != 1 {
		return errors.Errorf("inputFile: %s has %d claims and composites: give it exactly one", c.InputFile, len(inputs))
	}
	c.Input = inputs[0]
	return nil
}

func checkObject(obj render.Object) error {
	data, err := utiljson.Marshal(obj)
	if err == nil {
		_, err = manifest.Reader{}.Parse("", bytes.NewReader(data))
	}
	if fault := (*manifest.Error)(nil); errors.As(err, &fault) {
		return errors.New(fault.Cause)
	}
	return err
}
