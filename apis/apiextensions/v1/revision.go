package v1

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The labels of a CompositionRevision.
const (
	// LabelCompositionName holds the Composition's name, shortened if it is
	// too long for a label. The controller reference has it in full.
	LabelCompositionName = "crossplane.io/composition-name"

	// LabelCompositionHash holds the start of the Composition's hash.
	LabelCompositionHash = "crossplane.io/composition-hash"
)

// The annotations of a CompositionRevision.
const (
	// AnnotationInvalid is on a revision that has not compiled since it became
	// the latest. Composites pass it over.
	AnnotationInvalid = "tenon.dev/invalid"

	// AnnotationRolloutFailed is Halted or RolledBack on a revision whose rollout
	// failed. Composites pass it over, with or without spec.rollout.
	AnnotationRolloutFailed = "tenon.dev/rollout-failed"

	// AnnotationReturned is on a revision whose content the Composition has had before, and has the number at
	// which it last returned to that. Consents to the earlier edits do not cover this one.
	AnnotationReturned = "tenon.dev/returned-at"

	// AnnotationPruned has a digest of the content of each revision that was deleted for revisionHistoryLimit, so that
	// a return to it is still known as one.
	AnnotationPruned = "tenon.dev/pruned"

	// AnnotationEarlierContent is only on the revisions that an earlier release of
	// Tenon ran. That release ignored unknown fields and keys, so they keep running.
	AnnotationEarlierContent = "tenon.dev/content-hash"
)

// A CompositionRevision is a snapshot of a Composition. Tenon makes one for
// each change of a Composition's spec, labels or annotations.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=crossplane,shortName=comprev
// +kubebuilder:printcolumn:name="REVISION",type=string,JSONPath=".spec.revision"
// +kubebuilder:printcolumn:name="XR-KIND",type=string,JSONPath=".spec.compositeTypeRef.kind"
// +kubebuilder:printcolumn:name="XR-APIVERSION",type=string,JSONPath=".spec.compositeTypeRef.apiVersion"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type CompositionRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CompositionRevisionSpec `json:"spec,omitempty"`
	// +optional
	Status CompositionRevisionStatus `json:"status,omitzero"`
}

// CompositionRevisionList is a list of CompositionRevisions.
// +kubebuilder:object:root=true
type CompositionRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CompositionRevision `json:"items"`
}

// CompositionRevisionSpec is a Composition's spec with its place in history.
type CompositionRevisionSpec struct {
	CompositionSpec `json:",inline"`

	// Revision counts from 1; the highest is the latest. A revision is given a
	// new number when its Composition returns to it.
	Revision int64 `json:"revision"`
}

// CompositionRevisionStatus says whether a revision compiles.
type CompositionRevisionStatus struct {
	xpv2.ConditionedStatus `json:",inline"`
}

// CompositionNameLabel returns the value of LabelCompositionName on the
// revisions of the named Composition: the name itself where it fits in a
// label, or else its start and a hash of the whole.
func CompositionNameLabel(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:8])
	return strings.TrimRight(name[:validation.LabelValueMaxLength-len(suffix)], ".") + suffix
}
