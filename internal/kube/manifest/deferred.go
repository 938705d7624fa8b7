package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A reading is one call of Read.
type reading struct {
	Reader
	// deferred faults wait until every file is read, since only an XRD or a Composition tells which kinds are claims.
	deferred []deferredFault
	skipped  map[string]bool
	// sources holds the documents that kustomizations list as resources, whether or not those build.
	sources []Document
}

// A deferredFault is a fault in a file that the user did not name. It is a mistake, or the file is for another tool.
type deferredFault struct {
	fault *Error
	// types are those of the objects that the fault keeps from being read.
	types []schema.GroupKind
	// whole says that these are written as whole objects, and template that they have a template's actions.
	whole, template bool
	// observed says that it is a composed resource as render takes it, which needs no name.
	observed bool
	// unbuilt says that the objects were read, but without the changes of their kustomization.
	unbuilt bool
}

var (
	// These find the keys at the top of a document that does not parse: in YAML, perhaps indented by mistake, or in JSON.
	apiVersionKey = regexp.MustCompile(`(?m)(?:^[ \t]?apiVersion|"apiVersion")\s*:[^\w\n]*([\w./-]+)`)
	kindKey       = regexp.MustCompile(`(?m)(?:^[ \t]?kind|"kind")\s*:[^\w\n]*(\w+)`)
	metadataKey   = regexp.MustCompile(`(?m)(?:^[ \t]?metadata|"metadata")\s*:`)

	// These find keys anywhere, as in flow style.
	anyAPIVersionKey = regexp.MustCompile(`\bapiVersion["']?\s*:`)
	anyKindKey       = regexp.MustCompile(`\bkind["']?\s*:`)

	placeholder = regexp.MustCompile(`\{\{|\$\{|<[\w-]+>|\(.*\$`)
)

// toolGroups are those of files that are written as objects, but that no API server takes.
var toolGroups = []string{
	"meta.pkg.crossplane.io", "meta.dev.upbound.io", "dev.crossplane.io", "kuttl.dev", "chainsaw.kyverno.io",
	"cli.kyverno.io", "kind.x-k8s.io", "k3d.io", "eksctl.io", "skaffold", "backstage.io", "scaffolder.backstage.io",
	"kustomize.config.k8s.io", "builtin",
}

// parseFound returns the objects in a file that was found in a folder, and notes each fault as a deferredFault.
func (r *reading) parseFound(path string, text []byte, unreadable error) []Document {
	lines := newFile(path, text, Reader{})
	parser := Reader{Unnamed: r.Unnamed, Warn: r.Warn, Report: func(e *Error) {
		r.deferred = append(r.deferred, deferFault(e, lines.documentAt(e.Line)))
	}}
	if unreadable != nil {
		_ = parser.fail(path, unreadable)
		return nil
	}
	docs, _ := parser.Parse(path, bytes.NewReader(text)) // Report takes every error.
	return docs
}

// documentAt returns the text of the document that has a line, or of the first document for line 0.
func (f *file) documentAt(line int) []byte {
	for first := 0; ; {
		next, end := f.nextMarker(first)
		text := f.text[f.lineStarts[first]:end]
		// The parser may stumble only at the marker that ends a document.
		if next >= len(f.lineStarts) || line <= next || line == next+1 && apiVersionKey.Match(text) {
			return text
		}
		first = next
	}
}

func deferFault(fault *Error, text []byte) deferredFault {
	var gk schema.GroupKind
	apiVersion, kind := apiVersionKey.FindSubmatch(text), kindKey.FindSubmatch(text)
	if apiVersion != nil {
		gk.Group, _, _ = strings.Cut(string(apiVersion[1]), "/")
	}
	if kind != nil {
		gk.Kind = string(kind[1])
	}
	nameless := strings.HasSuffix(fault.Cause, "no metadata.name")
	// In JSON the keys that were found may be those of a nested object.
	nested := bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && strings.HasPrefix(fault.Cause, "this object has no")
	return deferredFault{
		fault: fault, types: []schema.GroupKind{gk}, template: isTemplate(text),
		whole:    gk.Kind == "List" || (apiVersion != nil || kind != nil) && metadataKey.Match(text) && !nameless && !nested,
		observed: nameless && gk != compositionKind && bytes.Contains(text, []byte(object.AnnotationResourceName)),
	}
}

// resolveDeferred skips what is for other tools, and fails for the mistakes.
func (r *reading) resolveDeferred(docs []Document) error {
	ofPlatform := OfPlatform(slices.Concat(docs, r.sources))
	for _, d := range r.deferred {
		reason := "it is not a Kubernetes object"
		switch {
		case d.unbuilt && !slices.ContainsFunc(d.types, ofPlatform):
			continue
		case d.observed:
			reason = "it is an observed resource: give it to render with --observed-resources"
		case d.template && !slices.ContainsFunc(d.types, isEngineType):
			reason = "it is a template"
		case r.Skip == nil, slices.ContainsFunc(d.types, ofPlatform), d.whole && !r.PlatformOnly:
			if err := r.fail(d.fault.File, d.fault); err != nil {
				return err
			}
			continue
		case d.whole:
			reason = "it is not the platform's, and has a fault: " + d.fault.Cause
		case !strings.HasPrefix(d.fault.Cause, "not a Kubernetes object"):
			reason += ": " + d.fault.Cause
		}
		r.skip(&Error{File: d.fault.File, Line: max(d.fault.Line, 1), Cause: "skipped, because " + reason})
	}
	return nil
}

// HoldsObjects reports whether a file, which need not parse, seems to have or to build Kubernetes objects.
func HoldsObjects(path string) bool {
	text, _ := ReadText(path) // What cannot be read has none.
	return isKustomizationName(path) || anyAPIVersionKey.Match(text) && anyKindKey.Match(text)
}

// skip gives each reason once for a file.
func (r *reading) skip(note *Error) {
	if key := note.File + "\x00" + note.Cause; r.Skip != nil && !r.skipped[key] {
		r.skipped[key] = true
		r.Skip(note)
	}
}
