package kinds

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/gotemplate"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// How Upbound's CLI and Crossplane's lay out a project.
var (
	projectFiles       = []string{"upbound.yaml", "crossplane-project.yaml"}
	projectGroups      = []string{"meta.dev.upbound.io", "dev.crossplane.io"}
	templateExtensions = []string{".gotmpl", ".tmpl"}
)

// An EmbeddedFunction is a function whose source is a folder of a project.
type EmbeddedFunction struct {
	// Templates is nil if the built-in step cannot run the function. Err then says why.
	Templates []gotemplate.File
	Err       error
}

// EmbeddedFunctions returns the functions of the projects that the documents are in, by the names that steps
// call them. The first call reads them from the disk.
func (c *Cluster) EmbeddedFunctions() map[string]EmbeddedFunction {
	c.embeddedOnce.Do(func() {
		c.embedded = map[string]EmbeddedFunction{}
		for _, project := range c.projects() {
			c.addEmbedded(project)
		}
	})
	return c.embedded
}

// Templates returns those of an embedded function, or nil. It fits pipeline.Functions.Templates.
func (c *Cluster) Templates(function string) []gotemplate.File {
	return c.EmbeddedFunctions()[function].Templates
}

// projects returns the nearest project above each document, and then those that are among the documents.
func (c *Cluster) projects() []manifest.Document {
	docs := slices.Clone(c.Others)
	for _, comp := range c.Compositions {
		docs = append(docs, comp.Document)
	}
	var found []manifest.Document
	seen := sets.New[string]()
	for _, doc := range docs {
		if doc.File == "" {
			continue
		}
		// The path stays relative, for messages.
		for dir := filepath.Dir(doc.File); ; dir = filepath.Join(dir, "..") {
			absolute, err := filepath.Abs(dir)
			if err != nil || seen.Has(absolute) {
				break
			}
			seen.Insert(absolute)
			if here := projectsIn(dir); len(here) > 0 {
				found = append(found, here...)
				break
			}
		}
	}
	return slices.DeleteFunc(append(found, docs...), func(doc manifest.Document) bool { return !isProject(doc) })
}

func projectsIn(dir string) (found []manifest.Document) {
	for _, name := range projectFiles {
		// Nobody named the file, so it may not be a link out of its repository.
		if path, err := (manifest.Document{File: filepath.Join(dir, name)}).Locate(name); err == nil {
			docs, _ := manifest.Lenient.Read(path) // Most folders have no such file.
			found = append(found, docs...)
		}
	}
	return found
}

func isProject(doc manifest.Document) bool {
	gvk := doc.Object.GroupVersionKind()
	return gvk.Kind == "Project" && slices.Contains(projectGroups, gvk.Group)
}

// addEmbedded names each function as a cluster does: after its package, which is REPOSITORY_FOLDER.
func (c *Cluster) addEmbedded(project manifest.Document) {
	spec := object.Map(project.Object.Object, "spec")
	repository := object.String(spec, "repository")
	root, err := project.Locate(filepath.Join(".", cmp.Or(object.String(spec, "paths", "functions"), "functions")))
	if err != nil {
		c.refuseEmbedded(repository, errors.Wrapf(err, "%s: spec.paths.functions", project))
		return
	}
	entries, _ := os.ReadDir(root) // A project need not have any.
	for _, entry := range entries {
		ref, err := xpkg.ParseReference(repository + "_" + entry.Name())
		if err == nil && entry.IsDir() {
			templates, err := readTemplates(filepath.Join(root, entry.Name()))
			c.embedded[ref.ObjectName()] = EmbeddedFunction{templates, err}
		}
	}
}

// refuseEmbedded is for a project whose folder of functions may not be listed. It gives the reason to each function
// that a step calls, and whose name could be of that project.
func (c *Cluster) refuseEmbedded(repository string, reason error) {
	ref, err := xpkg.ParseReference(repository)
	if err != nil {
		return
	}
	for _, comp := range c.Compositions {
		for _, step := range comp.Value.Spec.Pipeline {
			name := step.FunctionRef.Name
			if _, known := c.embedded[name]; !known && strings.HasPrefix(name, ref.ObjectName()) {
				c.embedded[name] = EmbeddedFunction{Err: reason}
			}
		}
	}
}

// readTemplates returns the files under a folder in lexical order, if all of them are Go templates.
func readTemplates(dir string) ([]gotemplate.File, error) {
	var files []gotemplate.File
	var size int64
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Join(dir, path)
		switch hidden := strings.HasPrefix(filepath.Base(path), ".") && path != "."; {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		case !entry.Type().IsRegular() || !slices.Contains(templateExtensions, filepath.Ext(path)):
			return errors.Errorf("only Go templates run without a build, and %s is not one", name)
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > manifest.MaxBytes {
			return errors.Errorf("the templates in %s are larger than %d MiB", dir, manifest.MaxBytes>>20)
		}
		data, err := fs.ReadFile(folder, path)
		text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
		files = append(files, gotemplate.File{Name: name, Path: path, Text: text})
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.Errorf("its folder, %s, is empty", dir)
	}
	if err != nil {
		return nil, err
	}
	return files, nil
}
