package credentials

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

const (
	rootVariable = "SERVICE_BINDING_ROOT"
	defaultRoot  = "/bindings"

	// volumePrefix starts the name of a Binding's volume.
	volumePrefix = "binding-"
	// annotationPrefix starts the annotations of the pod template. A Binding has one
	// with the Secret's revision, and one that lists its variables.
	annotationPrefix = "catalog.tenon.dev/"
	// annotationRooted lists the containers that were given rootVariable.
	annotationRooted = annotationPrefix + "binding-root"
)

// An Injection is what one Binding gives to a workload.
type Injection struct {
	v1alpha1.Workload
	Secret string
	Keys   []string
	// Revision changes with the Secret's data, which rolls the pods.
	Revision string
}

// Inject edits a pod template so that it has exactly what the Binding gives it. A nil Injection
// removes everything. After an error, discard the template.
//
// It edits JSON and not Go types, so that the fields of a newer Kubernetes survive. List entries
// keep their positions, so that two Bindings do not keep reordering a list.
func Inject(template map[string]any, binding string, in *Injection) error {
	e := editor{template: template, binding: binding, volume: volumePrefix + text.Digest(binding, 6)}
	e.ours, e.rooted = e.annotation(annotationPrefix+e.volume+"-env"), e.annotation(annotationRooted)
	spec := object.Map(template, "spec")

	var containers int
	for _, item := range slices.Concat(object.Slice(spec, "initContainers"), object.Slice(spec, "containers")) {
		container, _ := item.(map[string]any)
		given := in
		if in != nil && len(in.Containers) > 0 && !slices.Contains(in.Containers, nameOf(container)) {
			given = nil
		}
		if given != nil {
			containers++
		}
		if err := e.edit(container, given); err != nil {
			return errors.Wrapf(err, "container %s", nameOf(container))
		}
	}
	if in != nil && containers == 0 {
		return errors.New("it has none of the containers in spec.workload.containers")
	}

	var volume map[string]any
	if in.asFiles() {
		// The mode is the server's default, spelled out to compare equal.
		volume = map[string]any{
			"name": e.volume, "secret": map[string]any{"secretName": in.Secret, "defaultMode": int64(0o644)},
		}
	}
	put(spec, "volumes", e.volume, volume)
	var revision []string
	if in != nil {
		revision = []string{in.Revision}
	}
	e.annotate(annotationPrefix+e.volume, revision)
	e.annotate(annotationPrefix+e.volume+"-env", e.given)
	e.annotate(annotationRooted, e.rooted)
	return nil
}

func (in *Injection) asFiles() bool { return in != nil && in.As != v1alpha1.InjectEnv }

type editor struct {
	template        map[string]any
	binding, volume string
	// ours and given are the variables that the Binding had, and now has, as
	// container/NAME.
	ours, given []string
	// rooted are the containers whose rootVariable was added by a Binding.
	rooted []string
}

func (e *editor) edit(container map[string]any, in *Injection) error {
	if err := e.setVariables(container, in); err != nil {
		return err
	}
	name := nameOf(container)
	if !in.asFiles() {
		put(container, "volumeMounts", e.volume, nil)
		others := slices.ContainsFunc(object.Slice(container, "volumeMounts"), func(m any) bool {
			return strings.HasPrefix(nameOf(m), volumePrefix)
		})
		if slices.Contains(e.rooted, name) && !others {
			put(container, "env", rootVariable, nil)
			e.rooted = slices.DeleteFunc(e.rooted, func(n string) bool { return n == name })
		}
		return nil
	}

	if findEnv(container, rootVariable) == nil {
		put(container, "env", rootVariable, map[string]any{"name": rootVariable, "value": defaultRoot})
		e.rooted = append(e.rooted, name)
	}
	root := object.String(findEnv(container, rootVariable), "value")
	if !path.IsAbs(root) {
		return errors.Errorf("its %s must be given as an absolute path", rootVariable)
	}
	at := path.Join(root, e.binding)
	for _, item := range object.Slice(container, "volumeMounts") {
		if mount, _ := item.(map[string]any); nameOf(mount) != e.volume && object.String(mount, "mountPath") == at {
			return errors.Errorf("it has another volume at %s", at)
		}
	}
	put(container, "volumeMounts", e.volume, map[string]any{"name": e.volume, "mountPath": at, "readOnly": true})
	return nil
}

func (e *editor) setVariables(container map[string]any, in *Injection) error {
	keys := map[string]string{}
	if in != nil && !in.asFiles() {
		for _, key := range slices.Sorted(slices.Values(in.Keys)) {
			name := in.EnvPrefix + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(key))
			if other, taken := keys[name]; taken {
				return errors.Errorf("the keys %s and %s would both be the variable %s: rename one in spec.secretTransforms",
					other, key, name)
			}
			keys[name] = key
		}
	}
	prefix := nameOf(container) + "/"
	// If a user has since given the variable a value of their own, it is no longer ours.
	isOurs := func(name string) bool {
		return slices.Contains(e.ours, prefix+name) &&
			object.Map(findEnv(container, name), "valueFrom", "secretKeyRef") != nil
	}
	for _, entry := range e.ours {
		if name, here := strings.CutPrefix(entry, prefix); here && keys[name] == "" && isOurs(name) {
			put(container, "env", name, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		want := map[string]any{
			"name": name, "valueFrom": map[string]any{"secretKeyRef": map[string]any{"name": in.Secret, "key": keys[name]}},
		}
		switch existing := findEnv(container, name); {
		case existing == nil, isOurs(name):
			put(container, "env", name, want)
			e.given = append(e.given, prefix+name)
		case !fieldset.Equal(existing, want):
			return errors.Errorf("it has the variable %s already: set spec.workload.envPrefix", name)
		}
	}
	return nil
}

func (e *editor) annotation(key string) []string {
	return strings.Fields(object.Annotation(e.template, key))
}

func (e *editor) annotate(key string, values []string) {
	if len(values) > 0 {
		slices.Sort(values)
		object.Set(e.template, strings.Join(slices.Compact(values), " "), "metadata", "annotations", key)
		return
	}
	object.TakeAnnotation(e.template, key)
}

func nameOf(item any) string {
	entry, _ := item.(map[string]any)
	return object.String(entry, "name")
}

func findEnv(container map[string]any, name string) map[string]any {
	for _, item := range object.Slice(container, "env") {
		if entry, _ := item.(map[string]any); nameOf(entry) == name {
			return entry
		}
	}
	return nil
}

// put sets a list's entry of that name in its place, or removes it if nil.
func put(parent map[string]any, list, name string, entry map[string]any) {
	items := object.Slice(parent, list)
	switch i := slices.IndexFunc(items, func(item any) bool { return nameOf(item) == name }); {
	case entry != nil && i >= 0:
		items[i] = entry
	case entry != nil:
		parent[list] = append(items, entry)
	case i >= 0 && len(items) == 1:
		delete(parent, list)
	case i >= 0:
		parent[list] = slices.Delete(items, i, i+1)
	}
}
