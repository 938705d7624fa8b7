package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A model is what users have asked for so far. It never looks at the cluster.
type model struct {
	// round counts the times that the cluster has been brought to agree with it.
	round     int
	families  []*family
	instances []*instance
	// lookupMissing says that the ConfigMap which Compositions look up is deleted.
	lookupMissing   bool
	lookupDeletions tally

	extensions
}

// A tally holds the round of each time that something happened.
type tally []int

// recent includes the last round, whose events a lagging watch may yet deliver.
func (m *model) recent(t tally) int {
	from, _ := slices.BinarySearch(t, m.round-1)
	return len(t) - from
}

// A family is an XRD with all that is made of it.
type family struct {
	kind           string
	offersClasses  bool
	defined        bool
	deletions      tally
	edition        int
	fields         int // How many optional fields edits have added.
	restrictedKeys bool

	compositions []*composition
	classes      []*class
	claims       []*claim
}

type style string

const (
	styleResources style = "resources"
	stylePatches   style = "patches"
	styleTemplate  style = "template"
	styleGraph     style = "graph"
)

func (s style) orders() bool       { return s != styleResources }
func (s style) conditionals() bool { return s == styleTemplate || s == styleGraph }

type composition struct {
	name  string
	style style
	// editions holds each content that it has had, and current says which it has.
	editions [][]slot
	current  int
	removals map[string]tally
}

func (c *composition) slots() []slot { return c.editions[c.current] }

// Every Composition has the first two slots, and top depends on base if its
// style can say so.
const (
	slotBase = "base"
	slotTop  = "top"
)

// A style with conditionals has these slots too.
const (
	// slotExtra and slotReplica are there if the claim asks, and slotArchive if its class does.
	slotExtra   = "extra"
	slotReplica = "replica"
	slotArchive = "archive"
	// slotMirror is there while the lookup finds its ConfigMap, and slotStandby while top is ready.
	slotMirror  = "mirror"
	slotStandby = "standby"
)

// These are the resources of a nested composite.
const (
	slotInner = "inner"
	slotStore = "store"
)

// A slot is one resource of a Composition. An empty note is no field at all.
type slot struct {
	name, kind, value, note string
	// external ends a Widget's external name. A nested composite passes it on to a Widget of its own, the store,
	// and has no store if it is empty.
	external string
}

func (s slot) mayHoldData() bool { return s.kind != configMaps.Kind }

// A class is a composite class, or with a parent a claim class.
type class struct {
	namespace, name string
	parent          *class
	composition     *composition
	tier, override  string
	// archive is a composite class's value for spec.archive.
	archive string
	deleted bool
}

type claim struct {
	// id is in all that is made for the claim. Unlike a name, it is never reused.
	id, namespace, name string
	born                int
	size, tier, secret  string
	replica             string
	field               int
	extra, foreground   bool
	restored            bool
	class               *class
	composition         *composition

	switches, toggles tally
	// requests are the author's edits that drop or replace the replica.
	requests tally
}

func (c *claim) uses(cl *class) bool {
	return c.class != nil && (c.class == cl || c.class.parent == cl)
}

func (f *family) users(cl *class) []*claim {
	return filter(f.claims, func(c *claim) bool { return c.uses(cl) })
}

// effectiveTier follows the order of values in docs/how-to/use-classes.md.
func (c *claim) effectiveTier() string {
	if c.class == nil {
		return cmp.Or(c.tier, defaultTier)
	}
	return cmp.Or(c.class.parent.override, c.tier, c.class.tier, c.class.parent.tier, defaultTier)
}

func (c *claim) archive() string {
	if c.class == nil {
		return ""
	}
	return c.class.parent.archive
}

func (m *model) claims(keep func(*claim) bool) (all []*claim) {
	for _, f := range m.families {
		all = append(all, filter(f.claims, keep)...)
	}
	return all
}

type instance struct {
	namespace, name     string
	service, plan, size string
	bindings            []*binding
	edited              bool
}

type binding struct {
	name, role string
	// changed is the last round in which it needed new credentials.
	changed int
}

// facts are what is compared of an object. An empty one is the same as none.
type facts map[string]string

// anyValue is wanted of a fact that the model cannot know.
const anyValue = "(any)"

// A want is an object that the model calls for.
type want struct {
	facts facts
	// optional is for an object that may never be made, but must stay if it is.
	optional bool
	// allowedDeletions is how many times it may be deleted, or get another external name, in this round.
	allowedDeletions int
	// most is how many objects may have the key, if more than one may.
	most int
	// madeBy is the key of the Operation or ActionRun that applies it.
	madeBy string
	// reordered is for a broker's instance whose order was edited. If a fault hides the outcome
	// of its first provision, the engine deletes what that may have made, and provisions anew.
	reordered bool
	// after is the key of what must be made before it, and deleted after it.
	after string

	// heldAs is set for a resource that may hold data. It is the reason that its composite must give while it keeps
	// the resource from being deleted or replaced.
	heldAs string
	// leftOut is for a resource that the Composition does not render. It may exist only while it is held.
	leftOut bool
}

// wants are by key, which says what an object is for, whatever its name and UID.
type wants map[string]want

func key(parts ...string) string {
	return strings.Join(filter(parts, func(s string) bool { return s != "" }), "/")
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func without[T comparable](all []T, one T) []T {
	return filter(all, func(v T) bool { return v != one })
}

func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func fieldName(n int) string { return fmt.Sprintf("field%d", n) }
