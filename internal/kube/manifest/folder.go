package manifest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A folder is the reading of one folder, with the kustomizations in it.
type folder struct {
	*reading
	root string
	// top is the folder that neither a kustomization nor a link can reach out of.
	top string

	// kustomizations and listed are by resolved path. listed has the files that kustomizations name.
	kustomizations map[string]*kustomization
	listed         map[string]bool
	// vetted holds the other files that kustomize may read, by resolved path.
	vetted map[string][]byte
}

// readFolder returns what the outermost kustomizations among the files build, and the objects in the other files.
func (r *reading) readFolder(root string, files []string) []Document {
	f := &folder{
		reading: r, root: root, top: topOf(root),
		kustomizations: map[string]*kustomization{}, listed: map[string]bool{}, vetted: map[string][]byte{},
	}
	files = slices.DeleteFunc(files, f.refuseLink)
	var found []*kustomization
	for _, path := range files {
		if isKustomization(path) {
			found = append(found, f.load(path))
		}
	}
	var all []Document
	for _, k := range found {
		switch {
		case k.included:
		case k.component:
			f.skip(k.errorf("", "skipped, because no kustomization uses this component"))
		default:
			all = append(all, f.build(k)...)
		}
	}
	fixtures := findFixtures(f.top, files)
	for _, path := range files {
		if f.listed[resolved(path)] {
			continue
		}
		if fixtures[absolute(path)] {
			f.skip(&Error{File: path, Line: 1, Cause: "skipped, because it is part of a kuttl or Chainsaw test"})
			continue
		}
		var around *kustomization
		for _, k := range found {
			under := k.dir() == "." || strings.HasPrefix(path, k.dir()+string(filepath.Separator))
			if under && (around == nil || len(k.path) > len(around.path)) {
				around = k
			}
		}
		all = append(all, f.readUnlisted(path, around)...)
	}
	for i := range all {
		all[i].root = root
	}
	return all
}

// refuseLink notes a fault, and reports true, for a symbolic link whose target is not the repository's. It is an error
// whatever the target holds, since only reading that could tell whether the platform needs it.
func (f *folder) refuseLink(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false
	}
	what, _ := refusal(f.top, path)
	if what != "" {
		fault := &Error{File: path, Line: 1, Cause: "it links to a file that is " + what + ": list the link in " +
			IgnoreFile + " and, if you need the file, name the link as an argument"}
		f.deferred = append(f.deferred, deferredFault{fault: fault, types: []schema.GroupKind{compositionKind}})
	}
	return what != ""
}

// readUnlisted reads a file that no kustomization names. around is the nearest kustomization above it, if any.
func (f *folder) readUnlisted(path string, around *kustomization) []Document {
	if around != nil && f.Applying {
		f.skip(&Error{File: path, Line: 1, Cause: "skipped, because " + around.path + " does not list it"})
		return nil
	}
	text, err := ReadText(path)
	if err == nil && bytes.Contains(text, []byte("{{")) && f.inChartTemplates(path) {
		f.skip(&Error{File: path, Line: 1, Cause: "skipped, because it is a Helm template"})
		return nil
	}
	docs := f.parseFound(path, text, err)
	for i := range docs {
		docs[i].Folder = filepath.Dir(path)
	}
	return slices.DeleteFunc(docs, func(doc Document) bool {
		same := func(other Document) bool { return other.id() == doc.id() }
		switch {
		case placeholder.MatchString(doc.Object.GetName() + doc.Object.GetNamespace()):
			f.skip(&Error{File: path, Line: doc.Line, Cause: "skipped, because it is a template: its name has a variable"})
		case f.Applying && slices.Contains(toolGroups, doc.groupKind().Group):
			f.skip(&Error{File: path, Line: doc.Line, Cause: "skipped, because it configures a tool, and no cluster"})
		case around != nil && filepath.Dir(path) == around.dir() && slices.ContainsFunc(around.allSources(), same):
			f.skip(&Error{File: path, Line: doc.Line, Cause: "skipped, because " + around.path +
				" does not list it, and has another object of this name"})
		default:
			return false
		}
		return true
	})
}

func (f *folder) inChartTemplates(path string) bool {
	for dir := filepath.Dir(absolute(path)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "templates" && exists(filepath.Join(filepath.Dir(dir), "Chart.yaml")) {
			return true
		}
	}
	return false
}
