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

// A rank puts what needs a person before what only needs time, and that before
// what waits for something else.
type rank int

const (
	rankFault rank = iota
	rankHeld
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

// explain returns the causes at or beneath a node, if it is troubled.
func explain(n *Node) []Cause {
	if !n.troubled() {
		return nil
	}
	// Nothing beneath a paused or refused object would put it right.
	if n.State == StatePaused || n.verdict.failed {
		return []Cause{ownCause(n)}
	}
	if protected := protectedUnder(n); len(protected) > 0 {
		return protected
	}
	var causes []Cause
	if n.deleting() {
		causes = holdingUp(n)
	} else {
		causes = blamedBy(n)
	}
	if len(causes) == 0 {
		return []Cause{ownCause(n)}
	}
	return causes
}

func blamedBy(n *Node) []Cause {
	var referred, parts []Cause
	for _, child := range n.Children {
		switch {
		case child.Cut == CutRepeated:
		case child.part && n.waitsFor(child):
			parts = append(parts, explain(child)...)
		case !child.part && n.blames(child):
			referred = append(referred, explain(child)...)
		}
	}
	if n.ownFailure && len(referred) == 0 {
		referred = []Cause{ownCause(n)}
	}
	return append(referred, parts...)
}

// waitsFor reports whether a part's trouble is its parent's too.
func (n *Node) waitsFor(part *Node) bool {
	if v := part.verdict; v.failed || v.ready != "" || v.unhealthy.Type != "" {
		return v.failed || v.ready == object.False || v.unhealthy.Type != ""
	}
	if part.Cut == CutForeign {
		return false
	}
	// A claim that has failed may never have made the composite that it names.
	return !n.ownFailure || n.Role == RoleClaim && part.object != nil
}

// blames reports whether a node's message is about an object that it refers to.
// A class that takes no new claims, for one, still serves those that it has.
func (n *Node) blames(other *Node) bool {
	switch {
	case n.Role == RoleInstance || n.Role == RoleBinding:
		return n.catalogBlames(other.Role)
	case other.Role == RoleResource:
		return false
	}
	names := false
	other.each(func(o *Node) {
		names = names || strings.Contains(strings.ToLower(n.Message), strings.ToLower(string(o.Role))+" "+strconv.Quote(o.Name))
	})
	return names && (n.ownFailure || n.Role == RoleClass)
}

// protectedUnder returns the protected resources that a node's message names.
func protectedUnder(n *Node) []Cause {
	_, list, ok := strings.Cut(n.Message, headingProtected)
	if !ok || !n.deleting() && !n.ownFailure {
		return nil
	}
	var causes []Cause
	n.each(func(o *Node) {
		if o == n || o.object == nil || !deletion.Protected(o.object.Object) {
			return
		}
		if slices.ContainsFunc([]string{", ", ". ", " ("}, func(end string) bool { return strings.Contains(list, o.String()+end) }) {
			causes = append(causes, causeAt(o, rankFault, "Protected", fmt.Sprintf(
				"its deletion policy is %s. To let it go, set its annotation %s to %s or %s",
				o.DeletionPolicy, object.AnnotationDeletionPolicy, deletion.Delete, deletion.Orphan)))
		}
	})
	return causes
}

// holdingUp returns what keeps the parts of a deleted node from going.
func holdingUp(n *Node) []Cause {
	var causes []Cause
	for _, child := range n.Children {
		switch {
		case !child.part || child.object == nil || child.Cut == CutRepeated || child.Cut == CutForeign:
		case child.deleting():
			causes = append(causes, explain(child)...)
		case n.Role == RoleComposite && object.Label(child.object.Object, protection.LabelInUse) == "true":
			usedBy := object.Annotation(child.object.Object, protection.AnnotationUsedBy)
			causes = append(causes, causeAt(child, rankDependent, "InUse", cmp.Or(usedBy, "a Usage protects it")))
		}
	}
	return causes
}

func ownCause(n *Node) Cause {
	c := causeAt(n, rankWaiting, cmp.Or(n.Reason, string(n.State)), n.Message)
	c.Stale = n.staleReady
	referred := n.parent != nil && !n.part
	switch n.State {
	case StateFailed, StatePaused:
		c.rank, c.Stale = rankFault, n.staleSynced
	case StateDeleting:
		c.rank, c.Stale = rankHeld, false
	case StateMissing:
		c.rank = rankHeld
		if referred {
			// Whatever refers to it says what to do.
			c.Message = cmp.Or(n.parent.Message, n.Message)
		}
	case StatePending:
		c.rank = rankDependent
	case StateNotReady:
		if referred && n.Role != RoleInstance {
			c.rank = rankFault
		}
	default:
		c.Reason, c.Stale = "Stale", false
		c.Message = fmt.Sprintf("its status describes generation %d, and it is at %d: its controller has not caught up, or is not running", n.behind, n.Generation)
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
