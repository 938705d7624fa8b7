package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/graph/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An external is a compiled externalRef. What it does not set is nil.
type external struct {
	name, namespace *template
	labels          []member
}

func (c *compiler) external(in *v1alpha1.ExternalRef, s site) *external {
	out, metadata := &external{}, in.Metadata
	s = s.child("metadata")
	if (metadata.Name == "") == (metadata.Selector == nil) {
		c.Errorf(s.at, "needs either a name or a selector")
	}
	if metadata.Name != "" {
		out.name = c.text(metadata.Name, s.child("name"))
	}
	if metadata.Namespace != "" {
		out.namespace = c.text(metadata.Namespace, s.child("namespace"))
	}
	if metadata.Selector != nil {
		out.labels = c.texts(metadata.Selector.MatchLabels, s.child("selector").child("matchLabels"))
	}
	return out
}

func (c *compiler) texts(values map[string]string, s site) []member {
	var out []member
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = append(out, member{key, c.text(values[key], s.child(key))})
	}
	return out
}

// selector refuses an empty name, namespace or label, which would select more
// than the author meant.
func (r *run) selector(ctx context.Context, n *node) (step.Selector, error) {
	var failure error
	render := func(t *template) string {
		if t == nil || t.literal == "" { // The author may spell out a label with an empty value.
			return ""
		}
		value, err := r.renderText(ctx, t, r.scope)
		failure = moreSevere(failure, err)
		return value
	}
	r.beginObject()
	s := step.Selector{Name: render(n.external.name), Namespace: render(n.external.namespace), Labels: map[string]string{}}
	s.APIVersion, s.Kind = n.kind.gvk.ToAPIVersionAndKind()
	for _, label := range n.external.labels {
		s.Labels[label.name] = render(label.value)
	}
	return s, failure
}

// read looks up an external resource, and reports whether it is ready.
func (r *run) read(ctx context.Context, n *node) (bool, error) {
	s, err := r.selector(ctx, n)
	if err != nil {
		return false, err
	}
	found, err := r.req.Reader.Objects(ctx, s)
	switch {
	case errors.Is(err, step.ErrPending):
		r.fatal = err
		return false, err
	case err != nil:
		return false, errors.Wrap(err, "cannot read its externalRef")
	case len(found) == 0 && !n.isCollection:
		return false, r.notFound(s)
	}
	items := make([]item, len(found))
	for i, object := range found {
		items[i] = item{scope: r.scope, value: r.valueOf(ctx, n, object)}
	}
	r.bind(n, items)
	for _, it := range items {
		if reason := r.unmetReadyWhen(ctx, n, it); reason != "" {
			r.withhold(n.id, reason)
			return false, nil
		}
	}
	return true, nil
}

func (r *run) notFound(s step.Selector) error {
	what := object.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.String() + " to exist"
	if s.Namespace == "" && object.KeyOf(r.req.Composite).Namespace == "" {
		what += " (a namespaced kind needs externalRef.metadata.namespace)"
	}
	return missing(what)
}
