package serving

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/breaking"
	"github.com/tenon-dev/tenon/internal/schema"
)

// AnnotationAllowBreaking lets an edit of an XRD hurt stored objects: the edit
// with that Fingerprint or, if it is "true", any.
const AnnotationAllowBreaking = "tenon.dev/allow-breaking-change"

// A held edit is looked at again after recheckInterval, or after recheckFactor
// times as long as the look took.
const (
	recheckInterval = 5 * time.Second
	recheckFactor   = 30
)

// BreakingChanges returns what the XRD as given would do to the objects of the
// CRDs that it controls.
func BreakingChanges(ctx context.Context, crds client.Reader, objects dynamic.Interface, xrd *v1.CompositeResourceDefinition) (breaking.Changes, error) {
	changes := breaking.Changes{}
	for _, role := range append([]*Role{Composite, Claim}, Classes...) {
		live, err := role.Owned(ctx, crds, xrd)
		if err != nil {
			return nil, err
		}
		// Taking over a CRD of Crossplane's is no edit of the XRD.
		if !Established(live) || live.Annotations[annotationDefinition] == "" {
			continue
		}
		// An XRD that is not valid is refused for that.
		if want, _, invalid := role.generate(xrd); invalid == nil {
			if err := changes.Scan(ctx, objects, live, wantedSpec(want, live)); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// Fingerprint identifies an XRD's versions and their schemas.
func Fingerprint(xrd *v1.CompositeResourceDefinition) string {
	// The CRD has them in a normal form, however the XRD was written or read.
	crd, _, err := schema.CompositeCRD(xrd)
	if err != nil {
		return ""
	}
	data, _ := json.Marshal(crd.Spec.Versions) // It was decoded from JSON.
	sum := sha256.Sum256(data)
	return "schema-" + hex.EncodeToString(sum[:4])
}

// AllowsBreaking reports whether the XRD's annotation covers its present edit.
func AllowsBreaking(xrd *v1.CompositeResourceDefinition) bool {
	value := xrd.Annotations[AnnotationAllowBreaking]
	return value == "true" || value != "" && value == Fingerprint(xrd)
}

// holdBack judges an edit for all the XRD's CRDs when it reaches the composite's,
// which the others follow.
func (s *Server) holdBack(ctx context.Context, role *Role, xrd *v1.CompositeResourceDefinition, live, next *extv1.CustomResourceDefinition) *Outcome {
	if role != Composite || equality.Semantic.DeepEqual(live.Spec.Versions, next.Spec.Versions) || AllowsBreaking(xrd) {
		return nil
	}
	began := time.Now()
	changes, err := BreakingChanges(ctx, s.client, s.objects, xrd)
	if err != nil {
		return new(Failed("cannot check the edit against the stored objects", err))
	}
	if len(changes) == 0 {
		return nil
	}
	o := Refused(v1.ReasonBreakingChange, fmt.Sprintf(
		"the edit is held back: %s. Mend or delete those objects, or apply it all the same (kubectl annotate xrd %s --overwrite %s=%s)",
		schema.Summary(changes.Lines()), xrd.Name, AnnotationAllowBreaking, Fingerprint(xrd)))
	o.RequeueAfter = max(recheckInterval, recheckFactor*time.Since(began))
	return &o
}
