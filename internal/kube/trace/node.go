package trace

import (
	"cmp"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// An Object names a node. A resource that has not been created may have only its
// ResourceName.
type Object struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	// ResourceName is the name that the Composition gives the resource.
	ResourceName string `json:"resourceName,omitempty"`
}

func (o Object) ref() object.Ref {
	return object.Ref{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func (o Object) String() string {
	if o.Name == "" && o.ResourceName != "" {
		return cmp.Or(o.Kind, "Resource") + " (" + o.ResourceName + ")"
	}
	return o.ref().String()
}

// A State is the status of an object in one word.
type State string

// The states.
const (
	StateReady State = "Ready"
	// StateExists is for an object whose readiness nothing reports.
	StateExists   State = "Exists"
	StateNotReady State = "NotReady"
	StateFailed   State = "Failed"
	StatePaused   State = "Paused"
	StateDeleting State = "Deleting"
	StateMissing  State = "Missing"
	// StatePending is for a resource that its Composition withholds for now.
	StatePending State = "Pending"
	// StateUnknown is for an object that could not be read, and that its composite says nothing about.
	StateUnknown State = "Unknown"
)

// A Condition is an entry of an object's status.conditions.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason,omitempty"`
	Message            string `json:"message,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	// Stale says that it describes an older generation.
	Stale bool `json:"stale,omitempty"`
}

// A Node is an object in a tree. Its exported fields are all that is ever
// printed, and hold none of the object's data.
type Node struct {
	Object
	Role  kube.Role `json:"role"`
	State State     `json:"state"`
	// Synced and Ready are True, False or Unknown, or empty if nothing says.
	Synced string `json:"synced,omitempty"`
	Ready  string `json:"ready,omitempty"`
	// Healthy is the engine's verdict on the tree under a claim or composite.
	Healthy string `json:"healthy,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Stale says that Synced or Ready describes an older generation, either of the
	// object or of the composite whose status they were taken from.
	Stale bool `json:"stale,omitempty"`
	// Unread says why the object could not be read.
	Unread string `json:"unread,omitempty"`

	Generation     int64       `json:"generation,omitempty"`
	Created        string      `json:"created,omitempty"`
	Composition    string      `json:"composition,omitempty"`
	Revision       string      `json:"revision,omitempty"`
	ExternalName   string      `json:"externalName,omitempty"`
	DeletionPolicy string      `json:"deletionPolicy,omitempty"`
	Finalizers     []string    `json:"finalizers,omitempty"`
	Conditions     []Condition `json:"conditions,omitempty"`

	Cut      kube.Cut `json:"cut,omitempty"`
	Children []*Node  `json:"children,omitempty"`

	parent *Node
	// live is the node as it was read. For a resource that has not been created,
	// which is in no live tree, its Err is kube.ErrNoMatch.
	live *kube.Node
	// reported is what the status of its composite says about it.
	reported resourceReport
	// ownFailure is set if the object itself failed, and not only one of its resources.
	ownFailure              bool
	staleSynced, staleReady bool
	// staleGeneration is the generation that its own status describes, if that is an old one.
	staleGeneration int64
}

// each visits the node and all under it, parents first.
func (n *Node) each(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.each(visit)
	}
}

func (n *Node) deleting() bool {
	return n.live.Object != nil && n.live.Object.GetDeletionTimestamp() != nil
}

// unhealthy reports whether the node is known not to be ready, synced and up to date.
func (n *Node) unhealthy() bool {
	return n.staleGeneration != 0 || n.State != StateReady && n.State != StateExists && n.State != StateUnknown
}

func (n *Node) condition(conditionType string) Condition {
	for _, c := range n.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}
