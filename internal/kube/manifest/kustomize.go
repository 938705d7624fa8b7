package manifest

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// sourceAnnotation follows an object through a build, and holds its index among the reading's sources.
const sourceAnnotation = "tenon-kustomize-source"

// quotedDocument matches the end of an error from where kustomize quotes a patch or an object, which may be secret.
var quotedDocument = regexp.MustCompile(`(?s)\s*(\n|\\n|\{|map\[|(from )?\[patch: ).*`)

// vettedFiles is the disk, on which only the vetted files can be read.
type vettedFiles struct {
	filesys.FileSystem
	folder *folder
}

func (v vettedFiles) ReadFile(path string) ([]byte, error) {
	if k := v.folder.kustomizations[kustomizationKey(path)]; k != nil {
		return k.sanitised, nil
	}
	// A file that was vetted as something else must not pass for a kustomization.
	text, ok := v.folder.vetted[resolved(path)]
	if ok && (!isKustomizationName(path) || new(types.Kustomization).Unmarshal(text) != nil) {
		return text, nil //nolint:nilerr // The error shows that it is no kustomization.
	}
	return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
}

// build returns a kustomization's objects, each with the place where it was first written.
func (f *folder) build(k *kustomization) []Document {
	var faults []*Error
	partial, generates := false, false
	for _, part := range k.withBases() {
		faults, partial, generates = append(faults, part.faults...), partial || part.partial, generates || part.generates
	}
	sources := k.allSources()
	if len(faults) == 0 && (generates || len(sources) > 0 || len(k.bases) > 0) {
		objects, err := runKustomize(vettedFiles{filesys.MakeFsOnDisk(), f}, absolute(k.dir()))
		if err == nil {
			return f.place(k, objects)
		}
		cause := quotedDocument.ReplaceAllString(withoutValues(err.Error()), "")
		if partial {
			return f.fallBack(k, sources, cause)
		}
		faults = append(faults, k.errorf("", "cannot build the kustomization: %s", cause))
	}
	for _, fault := range faults {
		d := deferredFault{fault: fault, whole: true, types: typesOf(sources)}
		// With nothing read, or when asked for by name, it counts as the platform's.
		if len(sources) == 0 && !partial || resolved(k.dir()) == resolved(f.root) {
			d.types = append(d.types, compositionKind)
		}
		if !slices.ContainsFunc(f.deferred, func(other deferredFault) bool { return reflect.DeepEqual(other, d) }) {
			f.deferred = append(f.deferred, d)
		}
	}
	return nil
}

// fallBack returns the sources of a kustomization that does not build without what was left out of it. They lack its
// patches, so the platform's objects among them cannot be applied.
func (f *folder) fallBack(k *kustomization, sources []Document, cause string) (docs []Document) {
	f.skip(k.errorf("", "skipped its changes to its resources, because it does not build without what was left out: %s",
		cause))
	if f.Applying {
		f.deferred = append(f.deferred, deferredFault{unbuilt: true, types: typesOf(sources), fault: k.errorf("",
			"cannot build the kustomization without what was left out, so pipe in the output of kustomize build: %s", cause)})
	}
	for _, doc := range sources {
		doc.Object, doc.Folder = doc.Object.DeepCopy(), k.dir()
		docs = append(docs, doc)
	}
	return docs
}

func typesOf(docs []Document) (kinds []schema.GroupKind) {
	for _, doc := range docs {
		kinds = append(kinds, doc.groupKind())
	}
	return kinds
}

func runKustomize(files filesys.FileSystem, dir string) (objects []map[string]any, err error) {
	// The library panics on some malformed patches.
	defer func() {
		if recover() != nil {
			err = errors.New("kustomize cannot apply one of its patches or replacements")
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		var fields map[string]any
		encoded, err := resource.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(encoded, &fields)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, fields)
	}
	return objects, nil
}

func (f *folder) place(k *kustomization, objects []map[string]any) []Document {
	docs := make([]Document, len(objects))
	for i, obj := range objects {
		doc := Document{File: k.path, Line: 1}
		at, err := strconv.Atoi(object.Annotation(obj, sourceAnnotation))
		annotations := object.Map(obj, "metadata", "annotations")
		if delete(annotations, sourceAnnotation); len(annotations) == 0 {
			delete(object.Map(obj, "metadata"), "annotations")
		}
		if err == nil && at >= 0 && at < len(f.sources) {
			if doc = f.sources[at]; !reflect.DeepEqual(doc.Object.Object, obj) {
				doc.ChangedBy = k.path
			}
		}
		doc.Object, doc.Folder = &unstructured.Unstructured{Object: obj}, k.dir()
		docs[i] = doc
	}
	return docs
}
