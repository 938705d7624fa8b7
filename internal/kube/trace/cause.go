package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A Cause is something that keeps the root from being healthy, and that nothing
// beneath it explains.
type Cause struct {
	Object
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	// Stale says that it was reported of an older generation.
	Stale bool `json:"stale,omitempty"`
	// Path leads from the root to the object, and includes both.
	Path []Object `json:"path"`

	node *Node
	rank rank
}

// A rank orders causes. First come faults that someone must fix, then objects that
// are missing or stuck in deletion, then those that only need time, and last
// those that wait for another object.
type rank int

const (
	rankFault rank = iota
	rankStuck
	rankWaiting
	rankDependent
)

// headingProtected starts the engine's list of the resources that hold a deletion.
const headingProtected = "Protected resources: "

func causesOf(root *Node) []Cause {
	causes := explain(root)
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(len(b.Path), len(a.Path)))
	})
	unique, seen := []Cause{}, map[string]bool{}
	for _, c := range causes {
		id := c.ref().ID()
		if c.Name == "" || !seen[id] {
			unique, seen[id] = append(unique, c), true
		}
	}
	return unique
}

// explain returns the causes at or beneath a node, if it is unhealthy.
func explain(n *Node) []Cause {
	if !n.unhealthy() {
		return nil
	}
	// A paused or refused object is the cause, whatever the state of its children.
	if n.State == StatePaused || n.reported.failed {
		return []Cause{ownCause(n)}
	}
	if protected := protectedUnder(n); len(protected) > 0 {
		return protected
	}
	beneath := childCauses
	if n.deleting() {
		beneath = deletionCauses
	}
	if causes := beneath(n); len(causes) > 0 {
		return causes
	}
	return []Cause{ownCause(n)}
}

// childCauses returns the causes under those children that explain a node's state.
func childCauses(n *Node) []Cause {
	var referred, parts []Cause
	for _, child := range n.Children {
		switch {
		case child.Cut == kube.CutRepeated:
		case child.live.Composed && n.waitsFor(child):
			parts = append(parts, explain(child)...)
		case !child.live.Composed && n.blames(child):
			referred = append(referred, explain(child)...)
		}
	}
	if n.ownFailure && len(referred) == 0 {
		referred = []Cause{ownCause(n)}
	}
	return append(referred, parts...)
}

// waitsFor reports whether the node's readiness depends on a composed child that is unhealthy.
func (n *Node) waitsFor(part *Node) bool {
	if v := part.reported; v.failed || v.ready != "" || v.healthy.Type != "" {
		return v.failed || v.ready == object.False || v.healthy.Type != ""
	}
	if part.Cut == kube.CutForeign {
		return false
	}
	// A claim that has failed may never have made the composite that it names.
	return !n.ownFailure || n.Role == kube.RoleClaim && part.live.Object != nil
}

// blames reports whether a node's message is about an object that it refers to. Being
// unhealthy is not enough: a class that refuses new claims still serves existing ones.
func (n *Node) blames(other *Node) bool {
	switch {
	case n.Role == kube.RoleInstance || n.Role == kube.RoleBinding:
		return n.catalogBlames(other.Role)
	case other.Role == kube.RoleResource:
		return false
	}
	names := false
	other.each(func(o *Node) {
		names = names ||
			strings.Contains(strings.ToLower(n.Message), strings.ToLower(string(o.Role))+" "+strconv.Quote(o.Name))
	})
	return names && (n.ownFailure || n.Role == kube.RoleClass)
}

// protectedUnder returns the protected resources that a node's message names.
func protectedUnder(n *Node) []Cause {
	_, list, ok := strings.Cut(n.Message, headingProtected)
	if !ok || !n.deleting() && !n.ownFailure {
		return nil
	}
	var causes []Cause
	n.each(func(o *Node) {
		if o == n || o.live.Object == nil || !deletion.Protected(o.live.Object.Object) {
			return
		}
		listedBefore := func(end string) bool { return strings.Contains(list, o.String()+end) }
		if slices.ContainsFunc([]string{", ", ". ", " ("}, listedBefore) {
			causes = append(causes, causeAt(o, rankFault, "Protected", fmt.Sprintf(
				"its deletion policy is %s. To let it go, set its annotation %s to %s or %s",
				o.DeletionPolicy, object.AnnotationDeletionPolicy, deletion.Delete, deletion.Orphan)))
		}
	})
	return causes
}

// deletionCauses returns what keeps the resources of a deleted node from being deleted.
func deletionCauses(n *Node) []Cause {
	var causes []Cause
	for _, child := range n.Children {
		switch {
		case !child.live.Composed || child.live.Object == nil || child.Cut == kube.CutRepeated ||
			child.Cut == kube.CutForeign:
		case child.deleting():
			causes = append(causes, explain(child)...)
		case n.Role == kube.RoleComposite && object.Label(child.live.Object.Object, protection.LabelInUse) == "true":
			usedBy := object.Annotation(child.live.Object.Object, protection.AnnotationUsedBy)
			causes = append(causes, causeAt(child, rankDependent, "InUse", cmp.Or(usedBy, "a Usage protects it")))
		}
	}
	return causes
}

func ownCause(n *Node) Cause {
	c := causeAt(n, rankWaiting, cmp.Or(n.Reason, string(n.State)), n.Message)
	c.Stale = n.staleReady
	referred := n.parent != nil && !n.live.Composed
	switch n.State {
	case StateFailed, StatePaused:
		c.rank, c.Stale = rankFault, n.staleSynced
	case StateDeleting:
		c.rank, c.Stale = rankStuck, false
	case StateMissing:
		c.rank = rankStuck
		if referred {
			// The object that refers to it has the more useful message.
			c.Message = cmp.Or(n.parent.Message, n.Message)
		}
	case StatePending:
		c.rank = rankDependent
	case StateNotReady:
		if referred && n.Role != kube.RoleInstance {
			c.rank = rankFault
		}
	default:
		c.Reason, c.Stale = "Stale", false
		c.Message = fmt.Sprintf("its status describes generation %d, and it is at %d: "+
			"its controller has not caught up, or is not running", n.staleGeneration, n.Generation)
	}
	return c
}

func causeAt(n *Node, r rank, reason, message string) Cause {
	c := Cause{Object: n.Object, Reason: reason, Message: message, node: n, rank: r}
	for ; n != nil; n = n.parent {
		c.Path = append(c.Path, n.Object)
	}
	slices.Reverse(c.Path)
	return c
}
