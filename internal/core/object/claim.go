package object

import (
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
)

// claimOnlyFields never go from a claim to its composite. Those that belong to
// the composite are listed because a schema that preserves unknown fields lets
// a claim carry them.
var claimOnlyFields = []string{FieldResourceRef, FieldDeletePolicy, FieldSecretRef, FieldPublishTo, FieldClaimRef, FieldResourceRefs}

// toolDomains are the key prefixes, subdomains included, that stay on a claim:
// Tenon's own, and those by which deployment tools mark what they may prune.
var toolDomains = []string{
	"tenon.dev", "argocd.argoproj.io", "fluxcd.io", "helm.sh", "kapp.k14s.io",
	"configmanagement.gke.io", "configsync.gke.io", "objectset.rio.cattle.io",
}

// CompositeFor returns the composite at ref as a claim wants it, without the metadata that a nested claim
// inherits from its parent. The result shares values with the claim.
func CompositeFor(claim *unstructured.Unstructured, ref Ref) map[string]any {
	spec := Without(Map(claim.Object, "spec"), claimOnlyFields...)
	spec[FieldClaimRef] = RefTo(claim.Object).Value()

	labels := propagated(Map(claim.Object, "metadata", "labels"))
	labels[LabelClaimName] = claim.GetName()
	labels[LabelClaimNamespace] = claim.GetNamespace()
	metadata := map[string]any{"name": ref.Name, "labels": labels}
	if annotations := propagated(Map(claim.Object, "metadata", "annotations")); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}

	// An XRD may declare other fields beside spec and status.
	out := Without(claim.Object, "status")
	maps.Copy(out, map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": metadata, "spec": spec})
	return out
}

func propagated(from map[string]any) map[string]any {
	out := map[string]any{}
	for key, value := range from {
		if propagates(key) {
			out[key] = value
		}
	}
	return out
}

func propagates(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	if strings.HasSuffix(domain, "kubernetes.io") || strings.HasSuffix(domain, "k8s.io") {
		return false
	}
	// These are about the claim itself. Its `paused: "false"`, for one, must not
	// resume a composite that an operator paused.
	if key == meta.AnnotationKeyReconciliationPaused || key == protection.LabelInUse {
		return false
	}
	// Anyone can write these on a claim, so they are copied only once the claim's Origin is known.
	if key == LabelComposite || key == AnnotationResourceName {
		return false
	}
	if key == AnnotationMayHoldSecrets || key == LabelBucket {
		return true
	}
	return !slices.ContainsFunc(toolDomains, func(d string) bool { return domain == d || strings.HasSuffix(domain, "."+d) })
}
