package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// A Previewer plans for one claim at a time, in a cluster whose platform stays as it is. It reads each kind once.
type Previewer struct {
	cluster   *snapshot
	functions render.Options
	// Kinds are those that the cluster defines.
	Kinds *kinds.Cluster
}

// NewPreviewer reads a cluster's platform.
func NewPreviewer(ctx context.Context, cfg *rest.Config, functions render.Options) (*Previewer, error) {
	c, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	platform, err := c.platform(ctx)
	if err != nil {
		return nil, err
	}
	defined, err := kinds.New(platform)
	return &Previewer{cluster: c, functions: functions, Kinds: defined}, err
}

// A Scenario is a claim, in a cluster where some other objects are not as they are now.
type Scenario struct {
	// Before is the claim as it is, or nil. After is the claim that takes its place.
	Before, After Object
	// Stored objects replace those of their names, and Removed ones are gone.
	Stored  []Object
	Removed []object.Ref
	// Composite, unless it is nil, is created before the claim, and so has no UID yet.
	Composite Object
	// AssumeReady takes each resource without a condition Ready to be ready.
	AssumeReady bool
}

// A Comparison is what a Scenario changes. Only Changes is free of secret values.
type Comparison struct {
	// Before is nil for a new claim.
	Before, After *render.Composite
	Changes       []Change
}

// A Change is what would become of one object of a claim.
type Change struct {
	Action Action
	// Resource is as in a Group.
	Resource string
	Object   kube.Ref
	Message  string
	Fields   []Field
	// Unchecked says that a function could not be called, so that nothing is known of the object's resources.
	Unchecked bool
}

// Compare renders the claim without the Scenario and with it, and has the server try each write in a dry run.
func (v *Previewer) Compare(ctx context.Context, s Scenario) (*Comparison, error) {
	p := &planner{Options: Options{Functions: v.functions}, cluster: v.cluster}
	staged := map[string]bool{}
	for _, doc := range v.Kinds.Compositions {
		staged[doc.Value.Name] = true
	}
	functions, _ := p.functionOptions(ctx)
	p.before = p.newWorld(functions, v.Kinds, nil, staged)
	defer p.before.Close()
	p.cluster = v.cluster.with(s.Stored, s.Removed)
	p.after = p.newWorld(functions, v.Kinds, nil, staged)
	defer p.after.Close()
	if p.after.input.AssumeReady = s.AssumeReady; s.Composite != nil {
		p.after.input.Objects = []Object{s.Composite}
	}

	t, err := p.compareTrees(ctx, object.RefTo(s.After), s.Before, s.After)
	if err != nil {
		return nil, err
	}
	t.probe(ctx, s.Before, s.After)
	out := &Comparison{Before: t.before.top, After: t.after.top}
	for _, c := range t.changes {
		if err := v.try(ctx, c); err != nil {
			return nil, err
		}
		if shown := c.show(); c.action != "" {
			out.Changes = append(out.Changes, Change{
				Action: c.action, Resource: c.path, Object: shown.object, Message: shown.message, Fields: shown.fields,
				Unchecked: c.action == Unknown && render.LacksEndpoint(c.will.failure()),
			})
		}
	}
	return out, v.cluster.failure()
}

// try keeps the fields that the render found for an object which the server does not have.
func (v *Previewer) try(ctx context.Context, c *change) error {
	if !c.writes() {
		return nil
	}
	stored, err := v.cluster.get(ctx, c.ref)
	if err != nil {
		return err
	}
	action, fields := c.action, c.fields
	err = c.try(ctx)
	if c.action != Fail && object.String(stored, "metadata", "uid") != object.String(c.live, "metadata", "uid") {
		c.action, c.fields = action, fields
	}
	return err
}

// with returns a snapshot in which some objects are replaced or added, and some are gone.
func (c *snapshot) with(stored []Object, removed []object.Ref) *snapshot {
	edited := newSnapshot(c.client, c.served)
	edited.source = func(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
		base, err := c.listing(ctx, gvk)
		if err != nil {
			return nil, err
		}
		l := &listing{byID: maps.Clone(base.byID)}
		for _, ref := range removed {
			delete(l.byID, ref.ID())
		}
		for _, obj := range stored {
			if object.RefTo(obj).GVK().GroupKind() == gvk.GroupKind() {
				l.byID[idOf(obj)] = obj
			}
		}
		l.items = slices.Collect(maps.Values(l.byID))
		return l, nil
	}
	return edited
}

// Subject names the object, after its resource name if it has one.
func (c Change) Subject() string {
	switch {
	case c.Resource == "":
		return c.Object.String()
	case c.Object.Kind == "":
		return c.Resource
	}
	return c.Resource + " (" + c.Object.String() + ")"
}

// Text returns the change as indented lines that are safe to print.
func (c Change) Text() string {
	s := &section{}
	s.add("%s %s", styleOf(c.Action).sign, c.Subject())
	if c.Message != "" {
		s.add("    %s", c.Message)
	}
	for _, f := range c.Fields {
		s.add("    %s", f.text())
	}
	return "  " + strings.Join(s.lines, "\n  ") + "\n"
}
