// Package manifest reads Kubernetes objects from YAML and JSON files. Values
// mean what they mean to kubectl, and every error names its file and line.
package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Limits on one file. The size holds both as read and with aliases expanded.
const (
	MaxBytes = 16 << 20
	MaxDepth = 200
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// NameOf returns what messages call the file at a path.
func NameOf(path string) string {
	if path == Stdin {
		return "<stdin>"
	}
	return path
}

// A Document is an object and the place where it was written.
type Document struct {
	Object *unstructured.Unstructured
	File   string
	Line   int

	// Folder is that of the kustomization that built the object, or else the one in which a walk found it. It is
	// empty for a file that was named.
	Folder string
	// ChangedBy is the kustomization that made the object differ from what is written, if one did.
	ChangedBy string
	// root is the path argument under which the object was found.
	root string

	// node is the object's syntax tree, whose lines count from after base.
	node *yaml.Node
	base int
}

// String names the document for a message: "db.yaml:12: Database orders".
func (d Document) String() string {
	name := d.Object.GetKind() + " " + d.Object.GetName()
	if d.ChangedBy != "" {
		name += " (as built by " + d.ChangedBy + ")"
	}
	if d.File == "" {
		return name
	}
	return fmt.Sprintf("%s:%d: %s", d.File, d.Line, name)
}

// An Error is a fault at a place in a file.
type Error struct {
	File string
	// Line is 0 for a fault of the whole file, and Column is 0 if it is not known.
	Line, Column int
	Cause        string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// A Reader reads documents. The zero value is strict, and has no standard input.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader

	// Unnamed accepts objects without a name, such as the observed resources of a render.
	Unnamed bool

	// Warn, if set, is told of each duplicate key, and the last value wins, as
	// with kubectl. Otherwise a duplicate key is an error.
	Warn func(*Error)

	// Skip, if set, is told of what is found in a folder and left out, such as a
	// chart's values. Otherwise a document there that is no object is an error.
	Skip func(*Error)

	// Exclude holds patterns, as in a .gitignore, of what to leave out of folders.
	Exclude []string

	// PlatformOnly also skips the broken objects in folders, unless they are OfPlatform.
	PlatformOnly bool

	// Applying skips the files under a kustomization that it does not list, as a deployment of it would.
	Applying bool

	// Report, if set, is told of each fault in place of an error, and reading goes
	// on with the next document or file. A document with a duplicate key is kept.
	Report func(*Error)
}

// Lenient reads as commands do, but has nobody to tell of repeated keys and skipped files.
var Lenient = Reader{Warn: func(*Error) {}, Skip: func(*Error) {}, PlatformOnly: true}

// Read returns the documents in files, folders and standard input, in the order
// given. A folder stands for what its kustomizations build, and for every other
// .yaml, .yml and .json file under it that is neither hidden nor excluded.
func (r Reader) Read(paths ...string) ([]Document, error) {
	state := &reading{Reader: r, skipped: map[string]bool{}}
	var all []Document
	for _, path := range paths {
		docs, err := state.readPath(path)
		if err := r.fail(path, err); err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	if err := state.resolveDeferred(all); err != nil {
		return nil, err
	}
	return all, nil
}

// fail passes an error in the named file to Report or, if that is not set, returns it.
func (r Reader) fail(name string, err error) error {
	if err == nil || r.Report == nil {
		return err
	}
	r.Report(located(name, err))
	return nil
}

// located returns an error as one in the named file, unless it has a place already.
func located(name string, err error) *Error {
	e := &Error{File: name, Cause: err.Error()}
	errors.As(err, &e)
	return e
}

func (r *reading) readPath(path string) ([]Document, error) {
	if path == Stdin && r.Stdin != nil {
		return r.Parse(NameOf(path), r.Stdin)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, errors.Errorf("cannot read %s: %v", path, errors.Unwrap(err))
	case info.IsDir():
		files, err := listFiles(path, r.Exclude)
		return r.readFolder(path, files), err
	case isKustomization(path):
		return r.readFolder(filepath.Dir(path), []string{path}), nil
	}
	return r.readFile(path)
}

func (r Reader) readFile(path string) ([]Document, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	return r.Parse(path, f)
}

// Parse returns the documents in one stream, with each List replaced by its
// items. The name is what messages call the stream.
func (r Reader) Parse(name string, in io.Reader) ([]Document, error) {
	f, err := r.open(name, in)
	if err != nil {
		return nil, r.fail(name, err)
	}
	values, err := f.values()
	switch {
	case err == nil:
		return f.allDocuments(values)
	case r.Report != nil:
		return f.parseEachDocument(err), nil
	}
	return nil, err
}

func (r Reader) open(name string, in io.Reader) (*file, error) {
	text, err := readText(name, in)
	if err != nil {
		return nil, err
	}
	f := newFile(name, text, r)
	if at := firstUnreadable(text); at >= 0 {
		return nil, f.errorf(f.lineAt(at), "a control character or a byte that is not UTF-8: save the file as UTF-8 text")
	}
	return f, nil
}
