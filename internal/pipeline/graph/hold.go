package graph

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const keptPrefix = "kept as it is; "

// withhold keeps a resource from being written or deleted, and the composite
// from being ready.
func (r *run) withhold(name, reason string) {
	r.state.Withheld[name] = reason
	r.state.Composite.Readiness = step.Unready
}

// hold leaves one resource unchanged in this pass. The cause is nil if it only waits for its dependencies.
func (r *run) hold(n *node, name string, cause error, before dependencyState) {
	exists := r.live(n, name) != nil
	switch {
	case !exists && len(before.unready) > 0:
		// Report the wait and not the error: what it reads may make no sense until its dependencies are ready.
		r.withhold(name, "waiting for "+strings.Join(before.unready, ", ")+" to be ready")
	case !isMissing(cause):
		r.fail(n, name, cause, before)
	case exists:
		r.withhold(name, keptPrefix+cause.Error())
	default:
		r.withhold(name, cause.Error())
	}
	if !exists && n.external == nil && !slices.Contains(r.pendingCreates, n) {
		r.pendingCreates = append(r.pendingCreates, n)
	}
}

func (r *run) fail(n *node, name string, cause error, before dependencyState) {
	apiVersion, kindName := n.kind.gvk.ToAPIVersionAndKind()
	r.state.Resources[name] = &step.Resource{
		Object: step.Object{"apiVersion": apiVersion, "kind": kindName}, Err: cause,
		Readiness: step.Unready, DependsOn: slices.Clip(before.names),
	}
}

// holdAll leaves all of a node's resources as they are, and returns their names.
func (r *run) holdAll(ctx context.Context, n *node, cause error, before dependencyState) []string {
	r.scope.values[n.id] = types.WrapErr(missing(n.id))
	if n.external != nil {
		r.hold(n, n.id, cause, before)
		return nil
	}
	if !n.isCollection {
		r.hold(n, n.id, cause, before)
		r.bind(n, []item{{name: n.id, value: r.valueOf(ctx, n, r.live(n, n.id))}})
		return []string{n.id}
	}

	var names []string
	for name := range r.req.Resources {
		if idOf(name) == n.id {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	reason := cause.Error()
	switch {
	case len(names) == 0:
		r.hold(n, n.id, cause, before)
	case !isMissing(cause):
		r.fail(n, n.id, cause, before)
		reason = "its collection cannot be rendered"
	}
	for _, name := range names {
		r.withhold(name, keptPrefix+reason)
	}
	return names
}

// keepPredecessors holds back the deletion of what a waiting resource may be
// about to replace, or to take over under a new name: any object of its kind
// that no other node accounts for.
func (r *run) keepPredecessors() {
	if len(r.pendingCreates) == 0 {
		return
	}
	unrendered := maps.Clone(r.req.Resources)
	maps.DeleteFunc(unrendered, func(name string, _ step.Object) bool { return r.state.Resources[name] != nil })
	for _, n := range r.pendingCreates {
		for name, object := range unrendered {
			_, known := r.dependencyStates[idOf(name)]
			_, withheld := r.state.Withheld[name]
			if (!known || idOf(name) == n.id) && !withheld && n.isKindOf(object) {
				r.withhold(name, keptPrefix+"waiting for "+n.id+", which may replace it")
			}
		}
	}
}
