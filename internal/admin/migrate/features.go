package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// ownKinds are Tenon's kinds. Under Crossplane, nothing would reconcile their objects
// or remove their finalizers.
var ownKinds = []struct {
	resource schema.GroupVersionResource
	message  string
}{
	{tenon.GroupVersion.WithResource("claimpolicies"), "Crossplane would not enforce it: delete it"},
	{catalog.GroupVersion.WithResource("brokers"), "Crossplane has no catalog: deprovision or abandon its Instances, and delete it"},
}

// tenonFeatures returns the uses of what Crossplane does not have. Each is a
// safeguard that would lapse, or a source of values that would go.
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
			block(v1.CompositionGVK.Kind, comp.Name, "Crossplane would give its latest revision to every composite at once: finish or undo the rollout")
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
