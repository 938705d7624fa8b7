package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// load reads a kustomization, and vets all that it names.
func (f *folder) load(path string) *kustomization {
	key := kustomizationKey(path)
	if k := f.kustomizations[key]; k != nil {
		return k
	}
	k := &kustomization{path: path}
	f.kustomizations[key], f.listed[resolved(path)] = k, true
	if !f.mayRead(k, path, path) {
		return k
	}
	k.text, _ = ReadText(path) // isKustomization has read it.
	fields, err := Reader{Warn: f.Warn}.ReadFields(path)
	if err != nil {
		k.faults = append(k.faults, located(path, err))
		return k
	}
	var spec types.Kustomization
	encoded, _ := json.Marshal(fields) // It was decoded from JSON.
	if err := spec.Unmarshal(encoded); err != nil {
		k.fault("", "%v", err)
	}
	spec.FixKustomization()
	k.component = spec.Kind == types.ComponentKind

	if len(spec.HelmCharts) > 0 {
		f.leaveOut(k, "helmChart", "a Helm chart")
	}
	spec.HelmCharts, spec.HelmChartInflationGenerator = nil, nil
	for _, list := range []*[]string{&spec.Resources, &spec.Components} {
		*list = slices.DeleteFunc(*list, func(entry string) bool { return !f.vetResource(k, entry) })
	}
	for _, list := range []*[]string{&spec.Generators, &spec.Transformers, &spec.Validators} {
		*list = slices.DeleteFunc(*list, func(entry string) bool { return !f.vetPlugin(k, entry) })
	}
	f.vetInputs(k, &spec)
	k.generates = len(spec.ConfigMapGenerator)+len(spec.SecretGenerator)+len(spec.Generators) > 0
	// Kustomize refuses a kustomization that has no field, as one may be by now.
	spec.MetaData = &types.ObjectMeta{Name: "kustomization"}
	k.sanitised, _ = json.Marshal(spec)
	return k
}

func (f *folder) leaveOut(k *kustomization, entry, what string) {
	k.partial = true
	f.skip(k.errorf(entry, "skipped %s: to include it, pipe in the output of kustomize build", what))
}

// vetResource reads an entry of resources or components, and reports whether it stays.
func (f *folder) vetResource(k *kustomization, entry string) bool {
	if remote.MatchString(entry) {
		f.leaveOut(k, entry, "a remote resource")
		return false
	}
	path := k.resolve(entry)
	if !f.mayRead(k, entry, path) {
		return false
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := filepath.Join(path, name); isKustomization(file) {
			base := f.load(file)
			k.bases = append(k.bases, base)
			// In a cycle one stays outermost, so that its build reports the cycle.
			base.included = base.included || !slices.Contains(base.withBases(), k)
			return true
		}
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		k.fault(entry, "the folder %s has no kustomization.yaml: add one, or list its files", entry)
		return false
	}
	text, ok := f.readListed(k, entry)
	if !ok {
		return false
	}
	before := len(f.deferred)
	docs := f.parseFound(path, text, nil)
	for i := before; i < len(f.deferred); i++ {
		// What a kustomization lists as a resource is meant as an object.
		d := &f.deferred[i]
		d.whole, d.template, d.observed, k.partial = true, false, false, true
	}
	var marked []byte
	for _, doc := range docs {
		obj := doc.Object.DeepCopy().Object
		object.Set(obj, strconv.Itoa(len(f.sources)), "metadata", "annotations", sourceAnnotation)
		encoded, _ := kubeyaml.Marshal(obj) // It was decoded from JSON.
		marked = append(append(marked, "---\n"...), encoded...)
		f.sources = append(f.sources, doc)
	}
	k.sources, f.vetted[resolved(path)] = append(k.sources, docs...), marked
	return true
}

// mayRead reports whether a path that a kustomization names is the repository's.
func (f *folder) mayRead(k *kustomization, entry, path string) bool {
	what, fix := refusal(f.top, path)
	if what != "" {
		k.fault(entry, "%s is %s: %s", entry, what, fix)
	}
	return what == ""
}

func (f *folder) readListed(k *kustomization, entry string) ([]byte, bool) {
	if remote.MatchString(entry) {
		k.fault(entry, "Tenon downloads nothing for a kustomization: use a local file, or pipe in kustomize build")
		return nil, false
	}
	if !f.mayRead(k, entry, k.resolve(entry)) {
		return nil, false
	}
	f.listed[resolved(k.resolve(entry))] = true
	text, err := ReadText(k.resolve(entry))
	if err != nil {
		k.fault(entry, "%v", err)
	}
	return text, err == nil
}

// vetInputs reads the files that are no whole objects: patches, generators' inputs and kustomize's own settings.
func (f *folder) vetInputs(k *kustomization, spec *types.Kustomization) {
	entries := slices.Concat(spec.Crds, spec.Configurations, []string{spec.OpenAPI["path"]})
	//nolint:staticcheck // Repositories still use it.
	for _, p := range slices.Concat(spec.Patches, spec.PatchesJson6902) {
		entries = append(entries, p.Path)
	}
	//nolint:staticcheck // Repositories still use it.
	for _, p := range spec.PatchesStrategicMerge {
		if !isInline(string(p)) {
			entries = append(entries, string(p))
		}
	}
	for _, r := range spec.Replacements {
		entries = append(entries, r.Path)
	}
	for _, entry := range entries {
		if entry != "" {
			f.vetDocuments(k, entry)
		}
	}
	for _, g := range spec.ConfigMapGenerator {
		f.vetData(k, slices.Concat(g.FileSources, g.EnvSources))
	}
	for _, g := range spec.SecretGenerator {
		f.vetData(k, slices.Concat(g.FileSources, g.EnvSources))
	}
}

func isInline(entry string) bool {
	return !remote.MatchString(entry) && (strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{"))
}

// vetDocuments parses a file first, for the lines of its faults and for the limits.
func (f *folder) vetDocuments(k *kustomization, entry string) []value {
	text, ok := f.readListed(k, entry)
	if !ok {
		return nil
	}
	path := k.resolve(entry)
	values, err := newFile(path, text, Reader{Warn: f.Warn}).values()
	if err != nil {
		k.faults = append(k.faults, located(path, err))
	} else if f.vetted[resolved(path)] == nil {
		f.vetted[resolved(path)] = text
	}
	return values
}

// vetData reads a generator's files. Their content may end up in a pull request, so they must be the repository's.
func (f *folder) vetData(k *kustomization, entries []string) {
	for _, entry := range entries {
		if _, file, keyed := strings.Cut(entry, "="); keyed && !remote.MatchString(entry) {
			entry = file
		}
		path := k.resolve(entry)
		if exists(path) && !isWithin(k.dir(), path) && !isWithin(f.root, path) {
			k.fault(entry, "%s is outside the kustomization's folder: move it there", entry)
		} else if _, ok := f.readListed(k, entry); ok {
			f.vetted[resolved(path)], _ = os.ReadFile(path) // Data keeps its bytes, and readListed has checked the file.
		}
	}
}

// vetPlugin reports whether an entry of generators, transformers or validators configures only what is built in.
func (f *folder) vetPlugin(k *kustomization, entry string) bool {
	var configs []value
	if isInline(entry) {
		configs, _ = newFile(k.path, []byte(entry), Reader{}).values() // What does not parse is left out below.
	} else if info, err := os.Stat(k.resolve(entry)); err != nil || !info.IsDir() {
		configs = f.vetDocuments(k, entry)
	}
	configs = slices.DeleteFunc(configs, func(v value) bool { return v.data == nil })
	if len(configs) == 0 || slices.ContainsFunc(configs, func(v value) bool {
		fields, _ := v.data.(map[string]any)
		return fields["apiVersion"] != konfig.BuiltinPluginApiVersion || fields["kind"] == "HelmChartInflationGenerator"
	}) {
		f.leaveOut(k, entry, "a plugin")
		return false
	}
	for _, config := range configs {
		// Kustomize would run a list's items, whatever they are.
		if fields, _ := config.data.(map[string]any); fields["items"] != nil {
			k.fault(entry, "a plugin's configuration cannot be a list: write each item as a document of its own")
			return false
		}
		// These are the fields in which built-in plugins name files.
		var named struct {
			Path, TargetFilePath, Env string
			Paths, Files, Envs        []string
			Replacements              []struct{ Path string }
		}
		encoded, _ := json.Marshal(config.data) // It was decoded from JSON.
		if err := json.Unmarshal(encoded, &named); err != nil {
			k.fault(entry, "a plugin's files must be named by text")
		}
		spec := types.Kustomization{Crds: []string{named.Path, named.TargetFilePath}}
		for _, p := range named.Paths {
			//nolint:staticcheck // Repositories still use it.
			spec.PatchesStrategicMerge = append(spec.PatchesStrategicMerge, types.PatchStrategicMerge(p))
		}
		for _, r := range named.Replacements {
			spec.Crds = append(spec.Crds, r.Path)
		}
		f.vetInputs(k, &spec)
		f.vetData(k, slices.Concat(named.Files, named.Envs, strings.Fields(named.Env)))
	}
	return true
}
