package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	patch "github.com/tenon-dev/tenon/apis/patch/v1beta1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/admin/takeover"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Target is a release of Crossplane to go back to.
type Target string

// The targets.
const (
	V1 Target = "v1.20"
	V2 Target = "v2.3"
)

// obstacles returns what could not run under the target as it does now. A finding
// is blocking if Crossplane would drop fields, and so change or delete resources. It
// is not blocking if a composite would only stall.
func (s *survey) obstacles(ctx context.Context, to Target) ([]Finding, error) {
	findings, err := s.leaderFindings(ctx, takeover.TenonLease, "Tenon")
	if err != nil {
		return nil, err
	}
	features, err := s.tenonFeatures(ctx)
	if err != nil {
		return nil, err
	}
	findings = append(findings, features...)
	for _, p := range s.programs() {
		if message := p.lostUnder(to); message != "" {
			findings = append(findings, Finding{Kind: p.kind, Name: p.name, Message: message, Blocking: true})
		}
		for _, name := range p.calls() {
			if s.functions[name] == nil {
				findings = append(findings,
					Finding{Kind: p.kind, Name: p.name, Message: "its composites stall until you create the Function " + name})
			}
		}
	}
	for name, fn := range s.functions {
		if fn.Annotations[pkgv1.AnnotationEndpoint] != "" {
			findings = append(findings, Finding{
				Kind: "Function", Name: name, Message: "Crossplane ignores " + pkgv1.AnnotationEndpoint + ", and runs spec.package",
			})
		}
	}
	if to == V1 {
		newer, err := s.newerThanV1(ctx)
		return append(findings, newer...), err
	}
	for _, in := range s.instances {
		if in.publishes {
			findings = append(findings,
				Finding{Kind: in.ref.Kind, Name: nameOf(in.ref), Message: "Crossplane v2 drops spec." + object.FieldPublishTo})
		}
	}
	return findings, nil
}

func (s *survey) newerThanV1(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, xrd := range s.definitions {
		if xrd.EffectiveScope() != v1.ScopeLegacyCluster {
			message := "scope " + string(xrd.EffectiveScope()) + " needs Crossplane v2: go back to v2, or delete the XRD"
			findings = append(findings,
				Finding{Kind: v1.CompositeResourceDefinitionGVK.Kind, Name: xrd.Name, Message: message, Blocking: true})
		}
	}
	for _, plural := range []string{"usages", "clusterusages"} {
		refs, err := s.refs(ctx,
			schema.GroupVersionResource{Group: "protection.crossplane.io", Version: "v1beta1", Resource: plural}, "")
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			const message = "protects nothing under Crossplane v1: replace it with a Usage in apiextensions.crossplane.io"
			findings = append(findings, Finding{Kind: ref.Kind, Name: nameOf(ref), Message: message, Blocking: true})
		}
	}
	return findings, nil
}

// lostUnder names the feature of a program that the target lacks, if there is one.
func (p program) lostUnder(to Target) string {
	legacy := p.spec.EffectiveMode() == v1.CompositionModeResources
	switch {
	case to == V2 && legacy:
		return "Crossplane v2 has no mode Resources: convert it to a pipeline, or go back to v1.20"
	case to == V2:
		return ""
	case legacy && p.spec.Environment != nil, legacy && slices.ContainsFunc(patchesOf(p.spec), usesEnvironment):
		return "Crossplane v1.20 has no environment in mode Resources: convert it to a pipeline"
	case !legacy && slices.ContainsFunc(p.spec.Pipeline, func(s v1.PipelineStep) bool { return s.Requirements != nil }):
		return "Crossplane v1.20 has no requirements on a step: use function-extra-resources, or go back to v2"
	}
	return ""
}

func patchesOf(spec *v1.CompositionSpec) []patch.Patch {
	var patches []patch.Patch
	for _, set := range spec.PatchSets {
		patches = append(patches, set.Patches...)
	}
	for i := range spec.Resources {
		patches = append(patches, spec.Resources[i].Patches...)
	}
	return patches
}

func usesEnvironment(p patch.Patch) bool { return strings.Contains(string(p.Type), "Environment") }

// ownKinds are Tenon's kinds. Under Crossplane, nothing would reconcile their objects
// or remove their finalizers.
var ownKinds = []struct {
	resource schema.GroupVersionResource
	message  string
}{
	{tenon.GroupVersion.WithResource("claimpolicies"), "Crossplane would not enforce it: delete it"},
	{
		catalog.GroupVersion.WithResource("brokers"),
		"Crossplane has no catalog: deprovision or abandon its Instances, and delete it",
	},
}

// tenonFeatures returns the uses of features that Crossplane lacks. Each is a
// safeguard that would stop working, or a source of values that would be lost.
func (s *survey) tenonFeatures(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	block := func(kind, name, message string) {
		findings = append(findings, Finding{Kind: kind, Name: name, Message: message, Blocking: true})
	}
	for _, xrd := range s.definitions {
		kind := v1.CompositeResourceDefinitionGVK.Kind
		if xrd.Spec.OfferClasses {
			block(kind, xrd.Name, "Crossplane has no classes, and composites would lose their values: delete the XRD, or stay")
		}
		if xrd.Status.GetCondition(v1.TypeEstablished).Reason == v1.ReasonBreakingChange {
			block(kind, xrd.Name, "Crossplane would apply the edit that is held back: undo it")
		}
	}
	for _, comp := range s.compositions {
		if comp.Status.Rollout != nil && comp.Status.Rollout.Phase != v1.RolloutComplete {
			block(v1.CompositionGVK.Kind, comp.Name,
				"Crossplane would give its latest revision to every composite at once: finish or undo the rollout")
		}
	}
	for _, p := range s.programs() {
		if slices.Contains(p.calls(), "function-graph") {
			block(p.kind, p.name, "Crossplane has no function-graph: rewrite the step")
		}
		text, _ := json.Marshal(p.spec) // It was decoded from JSON.
		for _, key := range []string{object.AnnotationDeletionPolicy, object.AnnotationFormerName} {
			if bytes.Contains(text, []byte(key)) {
				block(p.kind, p.name, "Crossplane ignores "+key+", and could delete what it keeps: remove the annotation")
			}
		}
	}
	for _, kind := range ownKinds {
		refs, err := s.refs(ctx, kind.resource, "")
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			block(ref.Kind, nameOf(ref), kind.message)
		}
	}
	return findings, nil
}
