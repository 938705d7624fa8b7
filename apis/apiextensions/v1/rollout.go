package v1

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A FailurePolicy says what becomes of a rollout whose wave fails.
type FailurePolicy string

// The failure policies.
const (
	// FailureHalt leaves every composite on the revision that it has.
	FailureHalt FailurePolicy = "Halt"
	// FailureRollback puts every composite back on the stable revision.
	FailureRollback FailurePolicy = "Rollback"
)

// A Rollout says how a new revision reaches the composites whose update policy
// is Automatic.
type Rollout struct {
	// Waves say which composites get a new revision first. A wave is a label selector of composites, a count such as 1,
	// or a share such as "10%". Counts and shares are running totals. A last wave takes all the composites that remain.
	// +kubebuilder:validation:MaxItems=50
	Waves []extv1.JSON `json:"waves,omitempty"`

	// Soak is how long a wave must stay healthy before the next begins. The
	// default is 2m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30s or 10m"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Timeout is how long a wave may take to become healthy. The default
	// is 10m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 30s or 10m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// OnFailure says what happens when a wave fails. Halt, the default, leaves each composite on the revision that it
	// has. Rollback puts them all back on the stable revision.
	// +kubebuilder:validation:Enum=Halt;Rollback
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// Paused freezes the rollout: it does not start, advance or fail.
	Paused bool `json:"paused,omitempty"`
}

// A RolloutPhase is how far a rollout has come.
type RolloutPhase string

// The phases of a rollout.
const (
	RolloutProgressing RolloutPhase = "Progressing"
	RolloutPaused      RolloutPhase = "Paused"
	RolloutHalted      RolloutPhase = "Halted"
	RolloutRollingBack RolloutPhase = "RollingBack"
	RolloutRolledBack  RolloutPhase = "RolledBack"
	RolloutComplete    RolloutPhase = "Complete"
)

// RolloutStatus is the progress of the latest revision.
type RolloutStatus struct {
	// Phase is Progressing, Paused, Halted, RollingBack, RolledBack or Complete.
	Phase RolloutPhase `json:"phase"`

	// Message says what the rollout waits for, or why it failed.
	Message string `json:"message,omitempty"`

	// ObservedGeneration is the generation of the Composition that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Revision names the revision that is being rolled out.
	Revision string `json:"revision"`

	// StableRevision names the last revision that reached every composite. New composites start on it, and a rollback
	// returns to it.
	StableRevision string `json:"stableRevision"`

	// Wave is the number of the current wave, counted from 1.
	Wave int32 `json:"wave,omitempty"`

	// WaveStartTime is when the wave's timeout began.
	WaveStartTime *metav1.MicroTime `json:"waveStartTime,omitempty"`

	// SoakStartTime is when the wave became healthy.
	SoakStartTime *metav1.MicroTime `json:"soakStartTime,omitempty"`

	// Composites is the number of composites that the rollout covers.
	Composites int32 `json:"composites,omitempty"`

	// Updated is the number of composites that are on the new revision.
	Updated int32 `json:"updated,omitempty"`

	// Ready is the number of composites that are healthy on the new revision.
	Ready int32 `json:"ready,omitempty"`
}

// Failed reports whether the rollout has stopped for a failure.
func (s *RolloutStatus) Failed() bool { return s.Phase == RolloutHalted || s.Reverts() }

// Reverts reports whether every composite belongs on the stable revision again.
func (s *RolloutStatus) Reverts() bool {
	return s.Phase == RolloutRollingBack || s.Phase == RolloutRolledBack
}

// Content returns the part of the spec that a revision holds: all but how
// revisions are rolled out and kept. It shares values with the spec.
func (s *CompositionSpec) Content() *CompositionSpec {
	content := *s
	content.Rollout, content.RevisionHistoryLimit = nil, nil
	return &content
}
