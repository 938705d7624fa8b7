package console

import (
	"cmp"
	"context"
	"html/template"
	"maps"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/ordering"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
	"github.com/tenon-dev/tenon/internal/kube/rotate"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

// maxCauses is how many causes a claim's page spells out.
const maxCauses = 5

type claimPage struct {
	subject
	State  fleetRow
	Causes []trace.Cause
	Tree   treeNode
	// Notes are the conditions that need attention, though the claim may be healthy.
	Notes    []object.Condition
	Facts    []fact
	Settings []fact
	YAML     string

	Events     []event
	EventsNote string
	Connection connection
	Actions    []actionOffer
	Runs       []actionRun

	MayEdit, MayDelete, MayRotate bool
}

// A fact is a name and a value, which links to Path if that is set.
type fact struct{ Name, Value, Path string }

// Created returns when the object was.
func (p *claimPage) Created() time.Time { return p.live.GetCreationTimestamp().Time }

// A treeNode is an object in a claim's tree, for the template "tree".
type treeNode struct{ *trace.Node }

var stateTones = map[trace.State]tone{
	trace.StateReady: toneOK, trace.StateFailed: toneBad, trace.StateMissing: toneBad, trace.StateNotReady: toneWait,
	trace.StatePending: toneWait, trace.StateDeleting: toneWait, trace.StatePaused: toneWarn,
}

// Badge shows the node's state.
func (n treeNode) Badge() template.HTML {
	switch {
	case n.State == trace.StateNotReady:
		return badge(toneWait, "Not ready")
	case n.State == trace.StateUnknown && n.Unread == "forbidden":
		return markup(`<span class="hint nowrap">Not visible to you</span>`)
	}
	return badge(cmp.Or(stateTones[n.State], toneNeutral), n.State)
}

// Remark says what the state does not.
func (n treeNode) Remark() string {
	switch {
	case n.Unread != "" && n.Unread != "forbidden":
		return "It cannot be read: " + n.Unread
	case n.Cut == kube.CutRepeated:
		return "It is shown in full elsewhere in this tree."
	case n.Cut == kube.CutForeign:
		return "It belongs to another object."
	case n.State == trace.StateReady, n.State == trace.StateExists:
		return n.Message
	}
	return cmp.Or(n.Message, n.Reason)
}

// Below returns the node's children.
func (n treeNode) Below() (nodes []treeNode) {
	for _, child := range n.Children {
		nodes = append(nodes, treeNode{child})
	}
	return nodes
}

func (s *Server) claim(r *request) (*view, error) {
	ctx := r.Context()
	c, err := s.subjectFor(r, "get")
	if err != nil {
		return nil, err
	}
	tree := s.kube.NewWalker().Walk(ctx, c.Ref)
	result, err := trace.Judge(tree)
	if err != nil {
		return nil, cmp.Or(tree.Err, err)
	}
	c.live = tree.Object
	p := &claimPage{
		subject: c, State: fleetRow{fleet.Describe(c.kind, c.live, time.Now())}, Tree: treeNode{result.Tree},
		Causes: result.Causes[:min(len(result.Causes), maxCauses)],
	}
	p.describe(s.may(ctx, listDefinitions))
	if c.live.GetDeletionTimestamp() == nil {
		p.MayEdit, p.MayDelete = s.may(ctx, c.to("update")), s.may(ctx, c.to("delete"))
		p.MayRotate = object.ConditionOf(c.live.Object, object.TypePasswordsReady).Type != "" && !meta.IsPaused(c.live) &&
			s.may(ctx, c.to("patch"))
		p.Actions = s.actionsOf(ctx, c)
	}
	p.Events, p.EventsNote = s.eventsOf(ctx, tree, result.Causes)
	p.Runs = s.runsOf(ctx, c)
	if p.Connection, err = s.connectionOf(r, c); err != nil {
		return nil, err
	}

	beside := kube.Query{Resource: actionRuns, Namespace: c.Namespace}
	if c.IsInstance() {
		beside.Resource = bindings
	}
	walk := func(ctx context.Context, update func()) {
		s.kube.NewWalker().Watch(ctx, c.Ref, func(*kube.Node) bool {
			update()
			return true
		})
	}
	return &view{
		Template: "claim", Title: c.Name, Section: "/claims", Data: p,
		Live: together(walk, s.onChange(beside, eventsAbout(c.live))),
	}, nil
}

// describe adds what the object itself tells. With platform, it links to the pages for platform teams.
func (p *claimPage) describe(platform bool) {
	obj, spec := p.live.Object, object.Map(p.live.Object, "spec")
	composition := fact{Name: "Composition", Value: cmp.Or(p.State.Composition, p.Tree.Composition)}
	if platform {
		composition.Path = compositionPath(composition.Value)
	}
	p.Facts = []fact{{Name: "Class", Value: object.String(spec, object.FieldClass, "name")}, composition}
	if p.IsInstance() {
		p.Facts = []fact{
			{Name: "Service", Value: object.String(spec, "serviceClassName")}, {Name: "Plan", Value: p.planName()},
			{Name: "Broker", Value: object.String(obj, "status", "brokerName")},
		}
	}
	p.Facts = slices.DeleteFunc(p.Facts, func(f fact) bool { return f.Value == "" })

	parameters := object.Without(object.Map(obj, parameterRoot(p.kind)...))
	maps.DeleteFunc(parameters, func(name string, _ any) bool { return !p.IsInstance() && offering.IsMachinery(name) })
	for _, v := range ordering.ValuesIn(parameters) {
		p.Settings = append(p.Settings, fact{Name: v.Path, Value: text.Truncate(v.Text, maxShownValue, "…")})
	}
	document, _ := yaml.Marshal(p.manifest(spec)) // It was decoded from JSON.
	p.YAML = string(document)

	for _, c := range object.ConditionsOf(obj) {
		if c.Type == object.TypeDeletionHeld && c.Status == object.True ||
			(c.Type == object.TypeCompliant || c.Type == object.TypePasswordsReady) && c.Status == object.False {
			p.Notes = append(p.Notes, c)
		}
	}
}

func (s *Server) rotate(r *request) (*view, error) {
	c, err := s.subjectFor(r, "patch")
	if err != nil {
		return nil, err
	}
	if _, err := rotate.Start(r.Context(), s.kube, c.kind, c.Namespace, c.Name); err != nil {
		return nil, err
	}
	return redirect(c.Path(), "Requested new passwords. The Secret gets them once the resources have taken them."), nil
}
