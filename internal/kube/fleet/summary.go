// Package fleet sums up the claims and composites of a namespace or a cluster, and the platform that serves them.
// It lists each kind once, whatever the number of objects. It judges no tree itself: each verdict is the engine's.
package fleet

import (
	"time"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

// DefaultStuckAfter is how long a deletion may last before it counts as stuck. A cloud's database takes minutes.
const DefaultStuckAfter = 15 * time.Minute

// Options say what to sum up.
type Options struct {
	// Namespace is empty for all namespaces. A cluster-scoped composite belongs to the namespace of its claim.
	Namespace string
	// StuckAfter replaces DefaultStuckAfter, if it is positive.
	StuckAfter time.Duration
}

// Health is the state of an object in one word.
type Health string

// The states.
const (
	Healthy Health = "Healthy"
	// Progressing includes an object that has no status, or that of an older generation.
	Progressing Health = "Progressing"
	Paused      Health = "Paused"
	Deleting    Health = "Deleting"
	// Failing includes a deletion that is stuck.
	Failing Health = "Failing"
	// Unknown is only for a Summary, when nothing is known to fail but a kind could not be listed.
	Unknown Health = "Unknown"
)

// A Summary is the state of a fleet at one time. Its lists are sorted. Its texts come from users and providers, so
// they must be escaped for wherever they are shown.
type Summary struct {
	// Namespace is empty for all namespaces.
	Namespace string `json:"namespace,omitempty"`
	// Health is the first of Failing, Unknown, Progressing and Healthy that applies. It is Progressing while any
	// object is not healthy, or a change waits for consent.
	Health Health `json:"health"`

	// Total counts all Objects, and Counts those of each kind.
	Total  Tally   `json:"total"`
	Counts []Count `json:"counts"`
	// PlatformCounts counts the Definitions, Compositions, Packages and Brokers.
	PlatformCounts []Count `json:"platformCounts"`

	// Failures has each cause once, the most common first. It leaves out the StuckDeletions.
	Failures       []Group `json:"failures"`
	StuckDeletions []Group `json:"stuckDeletions"`
	// Waiting has the objects that are progressing, paused or being deleted, by what they wait for.
	Waiting []Group `json:"waiting"`
	// Released has those Objects that are composites which have outlived their claims.
	Released []Object `json:"released"`
	// Rollouts has those that are not complete.
	Rollouts []Rollout `json:"rollouts"`
	Consents []Consent `json:"consents"`

	// Objects has the claims, composites, Instances and Bindings. One that is part of another, such as a claim's
	// composite, is left out, unless it has trouble that the other does not show.
	Objects      []Object `json:"objects"`
	Definitions  []Object `json:"definitions"`
	Compositions []Object `json:"compositions"`
	Packages     []Object `json:"packages"`
	Brokers      []Object `json:"brokers"`

	// Unlisted has the kinds that belong in the summary, and are missing from it.
	Unlisted []Unlisted `json:"unlisted"`
	// Hidden names the cluster-scoped kinds that the user may not list, in the summary of one namespace. That is
	// normal for a tenant, and no reason for a warning.
	Hidden []string `json:"hidden"`
}

// An Object is what a summary tells of one. It holds none of the object's data.
type Object struct {
	kube.Ref
	// Resource is the kind's plural name.
	Resource string    `json:"resource"`
	Role     kube.Role `json:"role"`
	Health   Health    `json:"health"`
	// Reason and Cause say why it is not healthy. Cause is the whole message.
	Reason string `json:"reason,omitempty"`
	Cause  string `json:"cause,omitempty"`

	Created time.Time `json:"created"`
	Deleted time.Time `json:"deleted,omitzero"`
	// Stuck says that its deletion has lasted too long, or waits for a person.
	Stuck bool `json:"stuck,omitempty"`

	Composition string `json:"composition,omitempty"`
	// Claim is the NAMESPACE/NAME of the claim that a composite has, or had last.
	Claim    string `json:"claim,omitempty"`
	Released bool   `json:"released,omitempty"`
	// Package is the spec.package of a package.
	Package string `json:"package,omitempty"`
}

// A Tally counts objects by health.
type Tally struct {
	Total       int `json:"total"`
	Healthy     int `json:"healthy"`
	Progressing int `json:"progressing"`
	Paused      int `json:"paused"`
	Deleting    int `json:"deleting"`
	Failing     int `json:"failing"`
}

// A Count is the tally of a kind that has objects.
type Count struct {
	Group string    `json:"group"`
	Kind  string    `json:"kind"`
	Role  kube.Role `json:"role"`
	Tally
}

// A Group is the objects that have one cause in common. An object with several failing resources may be in several.
type Group struct {
	// Cause has a * for each name or ID, if the objects' messages differ in those.
	Cause string `json:"cause"`
	// ResourceKinds are those of the composed resources that report the cause.
	ResourceKinds []string `json:"resourceKinds,omitempty"`
	Objects       []Object `json:"objects"`
}

// A Rollout is the progress of a Composition's latest revision.
type Rollout struct {
	Composition    string          `json:"composition"`
	Phase          v1.RolloutPhase `json:"phase"`
	Message        string          `json:"message,omitempty"`
	Revision       string          `json:"revision"`
	StableRevision string          `json:"stableRevision"`
	// Wave is the number of the current wave, from 1. Waves is empty if spec.rollout has been removed.
	Wave  int    `json:"wave"`
	Waves []Wave `json:"waves,omitempty"`
	// Composites counts those that the rollout covers, Updated those on the revision, and Ready those healthy on it.
	Composites int `json:"composites"`
	Updated    int `json:"updated"`
	Ready      int `json:"ready"`
}

// A Wave is one step of a rollout.
type Wave struct {
	// Target is a count, a share or a label selector.
	Target string               `json:"target"`
	State  rolloutctl.WaveState `json:"state"`
}

// A Consent is a change that waits until someone annotates an object.
type Consent struct {
	// On is the object to annotate.
	On kube.Ref `json:"on"`
	// Change says what is held.
	Change string `json:"change"`
	// Objects are the claims and composites that wait for a consent on their Composition.
	Objects []kube.Ref `json:"objects,omitempty"`
	// Annotation and Value give the consent, and Command sets them. Value and Command are empty if the status does
	// not tell the value.
	Annotation string `json:"annotation"`
	Value      string `json:"value,omitempty"`
	Command    string `json:"command,omitempty"`
}

// Unlisted is a kind that could not be listed.
type Unlisted struct {
	// Kind is KIND.GROUP.
	Kind      string `json:"kind"`
	Error     string `json:"error"`
	Forbidden bool   `json:"forbidden,omitempty"`
}
