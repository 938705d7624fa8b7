package rbac

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	graph "github.com/tenon-dev/tenon/apis/graph/v1alpha1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
)

// A Use is a kind that a Composition composes or reads.
type Use struct {
	// GVK has no version if that is computed.
	GVK   kschema.GroupVersionKind
	Verbs []string
}

// Uses is what can be told of a Composition without running it.
type Uses struct {
	Kinds []Use
	// Unknown has a sentence for each place that may use further kinds.
	Unknown []string
}

// UsesOf finds the kinds in a Composition. function returns the Function of a
// name, or nil. Secrets that hold connection details are left out: the engine's
// own role has those.
func UsesOf(spec *v1.CompositionSpec, function func(name string) *pkgv1.Function) Uses {
	u, at := &Uses{}, field.NewPath("spec")
	if spec.EffectiveMode() != v1.CompositionModePipeline {
		u.templates(patch.InputOf(spec), at)
		if spec.Environment != nil && len(spec.Environment.EnvironmentConfigs) > 0 {
			u.environment(at)
		}
		return *u
	}
	for i := range spec.Pipeline {
		s := &spec.Pipeline[i]
		u.step(s, pipeline.Place(s.FunctionRef.Name, function(s.FunctionRef.Name)).Builtin, at.Child("pipeline").Index(i))
	}
	return *u
}

func (u *Uses) step(s *v1.PipelineStep, builtin string, at *field.Path) {
	if s.Requirements != nil {
		for i, r := range s.Requirements.RequiredResources {
			u.add(r.APIVersion, r.Kind, rule.Read, at.Child("requirements", "requiredResources").Index(i))
		}
	}
	if slices.ContainsFunc(s.Credentials, func(c v1.FunctionCredentials) bool {
		return c.Source == v1.CredentialsSourceSecret
	}) {
		u.add("v1", "Secret", rule.Read, at)
	}
	input := at.Child("input")
	switch builtin {
	case "function-auto-ready":
	case "function-environment-configs":
		u.environment(input)
	case "function-patch-and-transform":
		u.templates(decode[v1beta1.Resources](u, s.Input, input), input)
	case pipeline.GraphFunction:
		u.graph(decode[graph.Graph](u, s.Input, input), input)
	case "function-extra-resources":
		in := decode[struct {
			Spec struct {
				ExtraResources []v1.TypeReference `json:"extraResources"`
			} `json:"spec"`
		}](u, s.Input, input)
		for i, r := range in.Spec.ExtraResources {
			u.add(r.APIVersion, r.Kind, rule.Read, input.Child("spec", "extraResources").Index(i))
		}
	case "function-sequencer":
		u.sequencer(*decode[map[string]any](u, s.Input, input), input)
	case "function-go-templating":
		u.goTemplate(decode[templateInput](u, s.Input, input), input)
	default:
		u.unknown(at.Child("functionRef"), "function %q is not built in, so what it composes or reads is not known",
			s.FunctionRef.Name)
	}
}

func decode[T any](u *Uses, raw *runtime.RawExtension, at *field.Path) *T {
	out := new(T)
	if raw != nil && len(raw.Raw) > 0 && kjson.Unmarshal(raw.Raw, out) != nil {
		u.unknown(at, "it cannot be read in full; tenon validate says why")
	}
	return out
}

func (u *Uses) environment(at *field.Path) {
	u.add("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig", rule.Read, at)
}

func (u *Uses) templates(in *v1beta1.Resources, at *field.Path) {
	for i, set := range in.PatchSets {
		u.patches(set.Patches, at.Child("patchSets").Index(i))
	}
	for i := range in.Resources {
		t, at := &in.Resources[i], at.Child("resources").Index(i)
		u.composed(t.Base, at.Child("base"))
		u.patches(t.Patches, at)
	}
}

func (u *Uses) patches(patches []v1beta1.Patch, at *field.Path) {
	for i := range patches {
		p := &patches[i]
		target := ptr.Deref(p.ToFieldPath, ptr.Deref(p.FromFieldPath, ""))
		if _, to, _ := patch.Endpoints(p, true); to == patch.OnResource && (target == "kind" || target == "apiVersion") {
			u.unknown(at.Child("patches").Index(i), "it sets %s, so the resource's kind is computed", target)
		}
	}
}

func (u *Uses) graph(in *graph.Graph, at *field.Path) {
	for i := range in.Resources {
		r, at := &in.Resources[i], at.Child("resources").Index(i)
		u.composed(r.Template, at.Child("template"))
		if ref := r.ExternalRef; ref != nil {
			u.add(ref.APIVersion, ref.Kind, rule.Read, at.Child("externalRef"))
		}
	}
}

func (u *Uses) sequencer(in map[string]any, at *field.Path) {
	switch {
	case in["enableDeletionSequencing"] != true:
	case in["usageVersion"] == "v1":
		u.add("apiextensions.crossplane.io/v1beta1", "Usage", rule.Compose, at)
		u.add("protection.crossplane.io/v1beta1", "Usage", rule.Compose, at)
	default:
		u.add("protection.crossplane.io/v1beta1", "Usage", rule.Compose, at)
		u.add("protection.crossplane.io/v1beta1", "ClusterUsage", rule.Compose, at)
	}
}

func (u *Uses) composed(template *runtime.RawExtension, at *field.Path) {
	if template == nil {
		return
	}
	obj := *decode[map[string]any](u, template, at)
	ref := object.RefTo(obj)
	u.add(ref.APIVersion, ref.Kind, rule.Compose, at)
	if !deletion.IsUsage(ref) {
		return
	}
	for _, side := range []string{"of", "by"} {
		if end := object.Map(obj, "spec", side); end != nil {
			u.add(object.String(end, "apiVersion"), object.String(end, "kind"), rule.Protect, at.Child("spec", side))
		}
	}
}

// add takes only well-formed names, so that no wildcard reaches a rule.
func (u *Uses) add(apiVersion, kind string, verbs []string, at *field.Path) {
	group, version, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group, version = "", apiVersion
	}
	if len(validation.IsDNS1035Label(version)) > 0 {
		version = ""
	}
	groupKnown := grouped && len(validation.IsDNS1123Subdomain(group)) == 0 || !grouped && version != ""
	if !groupKnown || len(validation.IsDNS1035Label(strings.ToLower(kind))) > 0 {
		u.unknown(at, "an apiVersion or a kind is computed, missing or malformed")
		return
	}
	u.Kinds = append(u.Kinds, Use{kschema.GroupVersionKind{Group: group, Version: version, Kind: kind}, verbs})
}

func (u *Uses) unknown(at *field.Path, format string, args ...any) {
	if text := at.String() + ": " + fmt.Sprintf(format, args...); !slices.Contains(u.Unknown, text) {
		u.Unknown = append(u.Unknown, text)
	}
}
