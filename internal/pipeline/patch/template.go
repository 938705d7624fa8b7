package patch

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A template is one compiled resource.
type template struct {
	name string
	// base is nil to patch an earlier step's resource.
	base    step.Object
	patches []patch
	checks  []check
	details []detail
}

func (c *compiler) templates(list []v1beta1.ComposedTemplate, at *field.Path) (out []template, positional bool) {
	if len(list) > step.MaxResources {
		c.Errorf(at, "has %d resources, above the limit of %d; split the Composition", len(list), step.MaxResources)
		return nil, false
	}
	positional = c.dialect == Legacy &&
		slices.ContainsFunc(list, func(t v1beta1.ComposedTemplate) bool { return deref(t.Name) == "" })
	seen := map[string]int{}
	for i := range list {
		in, at := &list[i], at.Index(i)
		t := template{
			name:    deref(in.Name),
			patches: c.templatePatches(in.Patches, at.Child("patches")),
			checks:  c.checks(in.ReadinessChecks, at.Child("readinessChecks")),
			details: c.details(in.ConnectionDetails, at.Child("connectionDetails")),
		}
		t.base = c.base(in.Base, t.patches, at.Child("base"))
		if positional {
			t.name = "#" + strconv.Itoa(i)
		}
		// In a pipeline, a second template without a base patches the first.
		first, repeated := seen[t.name]
		switch {
		case t.name == "":
			c.Errorf(at.Child("name"), "is required: give each resource a name of its own")
		case repeated && c.dialect == Legacy:
			c.Errorf(at.Child("name"), "resources[%d] is also named %q: rename one of them", first, t.name)
		case repeated && t.base != nil:
			c.Warnf(at.Child("name"), "replaces resources[%d], which is also named %q; rename one of them", first, t.name)
		}
		seen[t.name] = i
		out = append(out, t)
	}
	return out, positional
}

func (c *compiler) base(raw *runtime.RawExtension, patches []patch, at *field.Path) step.Object {
	if raw == nil || len(raw.Raw) == 0 {
		if c.dialect == Legacy {
			c.Errorf(at, "is required in mode Resources: give at least an apiVersion and a kind")
		}
		return nil
	}
	var base step.Object
	if err := kjson.Unmarshal(raw.Raw, &base); err != nil {
		c.Errorf(at, "must be an object with an apiVersion and a kind")
		return nil
	}
	for _, name := range []string{"apiVersion", "kind"} {
		patched := slices.ContainsFunc(patches, func(p patch) bool { return p.to == OnResource && p.target.under(name) })
		if object.String(base, name) == "" && !patched {
			c.Errorf(at.Child(name), "is required: set it to the %s of the resource to compose", name)
		}
	}
	if c.dialect == Legacy && ignoresName(base) {
		delete(object.Map(base, "metadata"), "name")
		c.Warnf(at.Child("metadata", "name"), "is ignored in mode Resources; set the name with a patch to metadata.name")
	}
	return base
}

// ignoresName reports whether a base of mode Resources has a name that must not
// be used. Crossplane ignores them all, and Compositions rely on that to get a
// name for each composite. The exceptions are bases written for Tenon.
func ignoresName(base step.Object) bool {
	metadata := object.Map(base, "metadata")
	_, adopts := object.Map(metadata, "annotations")[object.AnnotationAdopt]
	group, _, grouped := strings.Cut(object.String(base, "apiVersion"), "/")
	builtIn := !grouped || builtInGroups.Has(group)
	return object.String(metadata, "name") != "" && object.String(metadata, "namespace") == "" && !adopts && !builtIn
}

var builtInGroups = sets.New(
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "apps",
	"authentication.k8s.io", "authorization.k8s.io", "autoscaling", "batch", "certificates.k8s.io",
	"coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "policy", "rbac.authorization.k8s.io",
	"resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "storagemigration.k8s.io",
)
