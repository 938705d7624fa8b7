package trace

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// An Object names a node. A resource that was never made may have only its
// ResourceName.
type Object struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	// ResourceName is what the Composition calls it.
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

// A Role is what an object is to Tenon.
type Role string

// The roles.
const (
	RoleClaim        Role = "Claim"
	RoleComposite    Role = "Composite"
	RoleClass        Role = "Class"
	RoleComposition  Role = "Composition"
	RoleResource     Role = "Resource"
	RoleInstance     Role = "Instance"
	RoleBinding      Role = "Binding"
	RoleServicePlan  Role = "ServicePlan"
	RoleServiceClass Role = "ServiceClass"
	RoleBroker       Role = "Broker"
)

// A State sums an object up.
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
	// StateUnknown is for an unread object of which nothing else tells.
	StateUnknown State = "Unknown"
)

// A Cut is why a node's children are left out.
type Cut string

// The cuts.
const (
	CutRepeated Cut = "Repeated"
	CutForeign  Cut = "Foreign"
	CutDepth    Cut = "TooDeep"
)

// A Condition is one of an object's own.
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
	Role  Role  `json:"role"`
	State State `json:"state"`
	// Synced and Ready are True, False or Unknown, or empty if nothing says.
	Synced string `json:"synced,omitempty"`
	Ready  string `json:"ready,omitempty"`
	// Healthy is the engine's verdict on the tree under a claim or composite.
	Healthy string `json:"healthy,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Stale says that Synced or Ready describes an older generation, of the object
	// or of the composite that vouches for it.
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

	Cut      Cut     `json:"cut,omitempty"`
	Children []*Node `json:"children,omitempty"`

	parent *Node
	// part marks a claim's composite and a composite's resources, as against what
	// they only refer to.
	part bool
	// Once the node is loaded, it has an object or an err.
	object *unstructured.Unstructured
	err    error
	// verdict is what its composite says of it.
	verdict verdict
	// ownFailure marks a failure that is not merely that of a part.
	ownFailure              bool
	staleSynced, staleReady bool
	// behind is the generation that its own status describes, if that is an old one.
	behind int64
}

func newNode(ref object.Ref) *Node {
	return &Node{Object: Object{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}, Role: RoleResource}
}

func (n *Node) add(ref object.Ref) *Node {
	child := newNode(ref)
	child.parent, n.Children = n, append(n.Children, child)
	return child
}

// each visits the node and all under it, parents first.
func (n *Node) each(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.each(visit)
	}
}

func (n *Node) composes() bool { return n.Role == RoleClaim || n.Role == RoleComposite }

func (n *Node) deleting() bool { return n.object != nil && n.object.GetDeletionTimestamp() != nil }

// troubled reports whether the node is known to be less than ready and synced.
func (n *Node) troubled() bool {
	return n.behind != 0 || n.State != StateReady && n.State != StateExists && n.State != StateUnknown
}

// foreign reports whether a part belongs to something other than its parent.
func (n *Node) foreign() bool {
	if !n.part {
		return false
	}
	if owner := metav1.GetControllerOfNoCopy(n.object); owner != nil {
		return owner.UID != n.parent.object.GetUID()
	}
	claim, bound := object.RefAt(n.object.Object, "spec", object.FieldClaimRef)
	return n.parent.Role == RoleClaim && bound && claim.ID() != n.parent.ref().ID()
}

func (n *Node) condition(conditionType string) Condition {
	for _, c := range n.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}
