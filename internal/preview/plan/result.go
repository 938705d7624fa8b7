package plan

import (
	"slices"

	"github.com/tenon-dev/tenon/internal/kube"
)

// An Action is what would become of an object.
type Action string

// The actions.
const (
	Delete Action = "Delete"
	// Release leaves an object behind, and no longer manages it.
	Release Action = "Release"
	// Hold keeps an object that the render would delete or replace.
	Hold   Action = "Hold"
	Fail   Action = "Fail"
	Create Action = "Create"
	Update Action = "Update"
	// Unknown is for what cannot be rendered yet, or not here.
	Unknown Action = "Unknown"
	Warn    Action = "Warn"
	// Unaffected is for what the files do not change.
	Unaffected Action = "Unaffected"
)

// actions returns them in the order in which they are shown.
func actions() []Action {
	return []Action{Delete, Release, Hold, Fail, Create, Update, Unknown, Warn, Unaffected}
}

// A Plan is what applying some files would do. It holds no secret value.
type Plan struct {
	// Partial says that no Composition was rendered. Resources may then be created, changed or deleted,
	// and other claims affected, whatever the counts are.
	Partial bool `json:"partial,omitempty"`
	// MayLoseData says that DataLoss may be too low: what becomes of an existing composite's resources is unknown,
	// or the plan is partial and does more than create claims.
	MayLoseData bool `json:"mayLoseData,omitempty"`
	// Claims is the number that are affected. A composite with neither claim nor
	// parent counts as one.
	Claims int `json:"claims"`
	// Counts holds the number of objects for each action.
	Counts map[Action]int `json:"counts"`
	// DataLoss is the number of objects that may hold data, and that the files would delete or replace, at once or
	// when a hold ends.
	DataLoss int     `json:"dataLoss"`
	Edits    []Edit  `json:"edits"`
	Groups   []Group `json:"groups"`
	// Packages holds those that are added, are removed or get another version.
	Packages []Package `json:"packages,omitempty"`
	// Consents holds what would let the held changes through.
	Consents []Consent `json:"consents,omitempty"`
	// Skipped holds the files with objects that the plan leaves out. Make does not set it, since it reads no files.
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped is a file, or a part of one, that was found in a folder and left out.
type Skipped struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// A Consent is a value for the annotation tenon.dev/allow-data-loss of one object.
type Consent struct {
	Object kube.Ref `json:"object"`
	Value  string   `json:"value"`
}

// A Package is a Provider, a Configuration or a Function. Its action is Create, Update, Delete or Fail.
type Package struct {
	Action Action   `json:"action"`
	Object kube.Ref `json:"object"`
	// From and To are its spec.package, and Digest is what To has at present.
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Digest string `json:"digest,omitempty"`
	// RequiredBy is set for a dependency that the files do not name.
	RequiredBy []kube.Ref   `json:"requiredBy,omitempty"`
	Kinds      []KindChange `json:"kinds,omitempty"`
	// Compositions holds what a provider's new kinds make wrong in them.
	Compositions []Mistake `json:"compositions,omitempty"`
	Messages     []string  `json:"messages,omitempty"`
}

// A KindChange is one of a provider's kinds. Its action is Create, Update or, if it is dropped, Release.
type KindChange struct {
	Action Action `json:"action"`
	// Name is that of its CRD.
	Name string `json:"name"`
	// Inactive says that it has no CRD, and gets none.
	Inactive bool `json:"inactive,omitempty"`
	// Breaking holds the stored objects that are hurt, by what hurts them.
	Breaking map[string][]kube.Ref `json:"breaking,omitempty"`
	Messages []string              `json:"messages,omitempty"`
}

// A Mistake is in one field of a Composition.
type Mistake struct {
	Composition string `json:"composition"`
	Field       string `json:"field"`
	Message     string `json:"message"`
}

// An Edit is an object in the files, or in a Configuration. Its action is Create, Update, Unaffected or Fail,
// and Delete with Options.Delete.
type Edit struct {
	Action Action   `json:"action"`
	Object kube.Ref `json:"object"`
	// Package is the Configuration that writes the object, if one does.
	Package kube.Ref `json:"package,omitzero"`
	// Staged says that the edit is rolled out in waves.
	Staged   bool      `json:"staged,omitempty"`
	Breaking *Breaking `json:"breaking,omitempty"`
	Messages []string  `json:"messages,omitempty"`
}

// Breaking is set for an edit of an XRD that needs consent.
type Breaking struct {
	// Changes holds the objects that are hurt, by what hurts them.
	Changes map[string][]kube.Ref `json:"changes"`
	// Override is the annotation, as KEY=VALUE, that lets the edit through.
	Override string `json:"override"`
	Allowed  bool   `json:"allowed"`
}

// A Group is one change that some claims have in common.
type Group struct {
	Action Action `json:"action"`
	Kind   string `json:"kind,omitempty"`
	// Resource is the resource name, after those of the nested composites above
	// it, as in network/vpc. It is empty for the claim's own composite.
	Resource string `json:"resource,omitempty"`
	// Message and Fields have placeholders, such as <claim>, where the members
	// differ in their own names.
	Message string  `json:"message,omitempty"`
	Fields  []Field `json:"fields,omitempty"`
	// Later says that they are created only once other resources are ready.
	Later bool `json:"later,omitempty"`
	// DataLoss says that its members count towards the Plan's.
	DataLoss bool `json:"dataLoss,omitempty"`
	// DryRuns is the number of members that the server has tried.
	DryRuns int `json:"dryRuns,omitempty"`
	// Sampled says that it could have tried more.
	Sampled bool     `json:"sampled,omitempty"`
	Members []Member `json:"members"`
}

// A Member is one claim's part in a Group.
type Member struct {
	Claim  kube.Ref `json:"claim"`
	Object kube.Ref `json:"object,omitzero"`
	// Fields are set where the group's have placeholders.
	Fields []Field `json:"fields,omitempty"`
}

// A Field is a value that changes. Old is nil if it is added, and New if it is
// removed, unless it is Secret or Unknown.
type Field struct {
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
	// Secret says that Masked stands for all or part of each value.
	Secret bool `json:"secret,omitempty"`
	// Unknown says that the new value cannot be known yet.
	Unknown bool `json:"unknown,omitempty"`
}

// Masked stands for a secret value.
const Masked = "[redacted]"

// Fails reports whether anything would be refused, held back or left unrendered.
func (p *Plan) Fails() bool {
	return p.Counts[Fail] > 0 || slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Action == Fail }) ||
		slices.ContainsFunc(p.Packages, func(k Package) bool { return k.Action == Fail })
}

// Differs reports whether the files differ from the cluster.
func (p *Plan) Differs() bool {
	return slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Action != Unaffected })
}
