package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/password"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A run is one render of one composite.
type run struct {
	evaluator
	req   *step.Request
	state *step.State
	scope *scope
	// dependencyStates holds, by ID, the state of each node that has been visited.
	dependencyStates map[string]dependencyState
	// pendingCreates holds the nodes with a resource that waits to be created.
	pendingCreates []*node
	// namesOf holds the resource names of each node that has been visited.
	namesOf map[*node][]string
	// passwords holds the stored passwords of each node, and untaken the nodes whose passwords are not in effect.
	passwords map[*node][]storedPassword
	untaken   []*node
	// forecasts holds the nodes that have one, with its object.
	forecasts map[string]ref.Val
}

// A dependencyState describes one or more nodes to a node that depends on them.
type dependencyState struct {
	// unready holds the IDs of the nodes to wait for, and names the resources that must outlive the dependent
	// node's. Both are sorted.
	unready, names []string
}

func (o dependencyState) plus(other dependencyState) dependencyState {
	return dependencyState{union(o.unready, other.unready), union(o.names, other.names)}
}

func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	return text.Unique(a, b)
}

var errTooSlow = errors.New("the Graph takes more than 10s for one composite: loop over less")

// Run implements step.Step.
func (g *graph) Run(ctx context.Context, req *step.Request, state *step.State) error {
	ctx, cancel := context.WithTimeoutCause(ctx, expr.MaxDuration, errTooSlow)
	defer cancel()
	r := &run{req: req, state: state, dependencyStates: make(map[string]dependencyState, len(g.nodes))}
	r.namesOf, r.passwords = map[*node][]string{}, map[*node][]storedPassword{}
	r.forecasts = map[string]ref.Val{}
	r.account = budget.From(ctx)
	r.scope = &scope{values: map[string]ref.Val{
		varComposite:   wrap(g.composite.shape.view(req.Composite)),
		varEnvironment: wrap(object.Map(state.Context, step.EnvironmentKey)),
		varContext:     wrap(state.Context),
	}}
	r.bindOperation(g.operation)
	for _, n := range g.nodes {
		if r.visit(ctx, n); r.fatal != nil {
			return errors.WithMessagef(r.fatal, "resource %q", n.id)
		}
	}
	r.keepPredecessors()
	r.writeStatus(ctx, g.status)
	r.settlePasswords(ctx, g.nodes)
	r.writeConnection(ctx, g.connection)
	return r.fatal
}

func wrap(value any) ref.Val { return types.DefaultTypeAdapter.NativeToValue(value) }

func (r *run) visit(ctx context.Context, n *node) {
	var before dependencyState
	for _, e := range n.needs {
		before = before.plus(r.dependencyStates[e.to.id])
	}
	var ready bool
	var names []string
	err := r.include(ctx, n)
	switch {
	case err != nil:
	case n.external != nil:
		ready, err = r.read(ctx, n)
	default:
		names, ready, err = r.compose(ctx, n, before)
		defer r.forecast(ctx, n, before)
	}

	switch {
	case err == nil:
	case isExcluded(err) && n.isCollection:
		r.bind(n, nil)
		ready = true
	case isExcluded(err):
		r.scope.values[n.id], ready = excluded(n.id), true
	default:
		names = r.holdAll(ctx, n, err, before)
	}
	// If a node has no existing resource, its dependents inherit its dependencies for the deletion order.
	after := dependencyState{names: names}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return r.req.Resources[name] == nil }) {
		// What neither exists nor is about to has no place in the order, and would pile up along a chain.
		after.names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return r.req.Resources[name] == nil && r.state.Resources[name] == nil
		})
		after = before.plus(after)
	}
	if !ready {
		after.unready = []string{n.id}
	}
	r.dependencyStates[n.id], r.namesOf[n] = after, names
}

// include returns excluded if any condition is false, even if another has no answer.
func (r *run) include(ctx context.Context, n *node) error {
	var failure error
	for _, e := range n.includeWhen {
		holds, err := r.holds(ctx, e, r.scope)
		if err == nil && !holds {
			return excluded(n.id)
		}
		failure = moreSevere(failure, errors.WithMessage(err, "includeWhen"))
	}
	return failure
}

// compose renders a node's resources, and returns their names. After an error
// it has put nothing in the state.
func (r *run) compose(ctx context.Context, n *node, before dependencyState) (names []string, ready bool, err error) {
	items, err := r.expand(ctx, n)
	if err != nil {
		return nil, false, err
	}
	drafts, err := r.draft(ctx, n, items)
	if err != nil {
		return nil, false, err
	}
	items = items[:0]
	for _, d := range drafts {
		items, names = append(items, d.item), append(names, d.name)
	}
	r.bind(n, items)

	ready = true
	for _, d := range drafts {
		if d.err == nil && n.generator != nil {
			d.err = r.fillPassword(ctx, n, d)
		}
		if d.err != nil || d.value == nil && len(before.unready) > 0 {
			r.hold(n, d.name, d.err, before)
			ready = false
			continue
		}
		r.markReader(n, d)
		desired := &step.Resource{Object: d.object, DependsOn: slices.Clip(before.names)}
		r.checkReadiness(ctx, n, d.item, desired)
		r.state.Resources[d.name] = desired
		ready = ready && desired.Readiness == step.Ready
	}
	slices.Sort(names)
	return names, ready, nil
}

// A draft is an item's object, or the reason that it has none.
type draft struct {
	item
	object step.Object
	err    error
}

func (r *run) draft(ctx context.Context, n *node, items []item) ([]draft, error) {
	drafts := make([]draft, 0, len(items))
	r.loopVariables, r.repeated = n.variables, 0
	for i, it := range items {
		r.beginObject()
		object, err := r.renderMembers(ctx, n.template.members, it.scope)
		if i == 0 && err == nil {
			// Each further item copies what the first did of values from outside the loops.
			r.fatal = r.account.Expect(int(r.repeated) * (len(items) - 1))
			err = r.fatal
		}
		switch {
		case err == nil:
		case !n.isCollection || isLimitError(err) || r.fatal != nil:
			return nil, err
		case isExcluded(err):
			continue
		}
		if n.isCollection && err == nil {
			object = r.withFormerItemNames(n, it.name, object)
		}
		it.value = r.valueOf(ctx, n, r.live(n, it.name))
		drafts = append(drafts, draft{it, object, err})
	}
	return drafts, nil
}

// live returns a resource's object. One of another kind is about to be replaced.
func (r *run) live(n *node, name string) step.Object {
	if object := r.req.Resources[name]; object != nil && n.isKindOf(object) {
		return object
	}
	return nil
}

func (n *node) isKindOf(obj step.Object) bool {
	return object.RefTo(obj).GVK().GroupKind() == n.kind.gvk.GroupKind()
}

// valueOf returns an object as expressions see it, or nil for none.
func (r *run) valueOf(ctx context.Context, n *node, object step.Object) ref.Val {
	if object == nil {
		return nil
	}
	seen, _ := n.kind.shape.view(object).(map[string]any)
	if n.generator != nil {
		stored := password.Of(object)
		if stored.Value == "" {
			return nil
		}
		seen = maps.Clone(seen)
		seen[password.Key] = stored.Value
	}
	if !n.detailsRead || object[detailsField] != nil {
		return wrap(seen)
	}
	if details := r.detailsOf(ctx, object); details != nil {
		texts := make(map[string]any, len(details))
		for key, value := range details {
			texts[key] = string(value)
		}
		seen = maps.Clone(seen)
		seen[detailsField] = texts
	}
	return wrap(seen)
}

// detailsOf ends the render if it fails: to go on would take keys from a
// published Secret.
func (r *run) detailsOf(ctx context.Context, obj step.Object) map[string][]byte {
	details, err := r.req.Reader.ConnectionDetails(ctx, obj)
	if err != nil && r.fatal == nil {
		r.fatal = errors.Wrapf(err, "cannot read the connection Secret of %s", object.RefTo(obj))
	}
	return details
}

// bind gives a node its value. A collection has none until all its items exist,
// so that nothing is built from a part of it.
func (r *run) bind(n *node, items []item) {
	values := make([]ref.Val, len(items))
	for i, it := range items {
		if values[i] = it.value; it.value == nil {
			r.scope.values[n.id] = types.WrapErr(missing(it.name + " to be created"))
			return
		}
	}
	if n.isCollection {
		r.scope.values[n.id] = types.NewRefValList(types.DefaultTypeAdapter, values)
		return
	}
	r.scope.values[n.id] = values[0]
}

// OrdersDeletion reports whether any resource depends on another.
func (g *graph) OrdersDeletion() bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return len(n.needs) > 0 })
}
