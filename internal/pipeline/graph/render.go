package graph

import (
	"context"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// render returns a template's value, or nil if it has none. What an expression
// yields is put in place as it is, and never parsed or evaluated again.
func (ev *evaluator) render(ctx context.Context, t *template, s *scope) (any, error) {
	var value any
	var err error
	switch {
	case t.members != nil:
		return ev.renderMembers(ctx, t.members, s)
	case t.items != nil:
		return ev.renderItems(ctx, t.items, s)
	case t.whole != nil:
		value, err = ev.renderWhole(ctx, t, s)
	case t.parts != nil:
		value, err = ev.renderParts(ctx, t.parts, s)
	default:
		literal, _ := t.literal.(string)
		value, err = t.literal, ev.emit(len(literal))
	}
	return value, errors.WithMessage(err, t.path)
}

// renderText is render for a string that must have a value.
func (ev *evaluator) renderText(ctx context.Context, t *template, s *scope) (string, error) {
	value, err := ev.render(ctx, t, s)
	out, _ := value.(string)
	if err == nil && out == "" {
		err = errors.Errorf("%s: is empty", t.path)
	}
	return out, err
}

// renderMembers goes on after an error, since a later one may be more severe.
func (ev *evaluator) renderMembers(ctx context.Context, members []member, s *scope) (map[string]any, error) {
	ev.charge(budget.MapSize(len(members)))
	out := make(map[string]any, len(members))
	var failure error
	for _, m := range members {
		value, err := ev.render(ctx, m.value, s)
		if err == nil {
			err = errors.WithMessage(ev.emitKey(m.name), m.value.path)
		}
		if failure = moreSevere(failure, err); err != nil && isLimitError(err) {
			break
		}
		if value != nil {
			out[m.name] = value
		}
	}
	return out, failure
}

func (ev *evaluator) renderItems(ctx context.Context, items []*template, s *scope) ([]any, error) {
	out := make([]any, 0, len(items))
	var failure error
	for _, item := range items {
		value, err := ev.render(ctx, item, s)
		if failure = moreSevere(failure, err); err != nil && isLimitError(err) {
			break
		}
		if value != nil {
			out = append(out, value)
		}
	}
	return out, failure
}

func (ev *evaluator) renderWhole(ctx context.Context, t *template, s *scope) (any, error) {
	value, err := ev.evaluate(ctx, t.whole, s)
	if err != nil {
		return nil, err
	}
	before := ev.account.Held()
	out, err := ev.export(value, t.shape)
	if len(ev.loopVariables) > 0 && !t.reads(ev.loopVariables) {
		ev.repeated += ev.account.Held() - before
	}
	return out, errors.WithMessage(err, t.whole.label)
}

func (ev *evaluator) renderParts(ctx context.Context, parts []part, s *scope) (any, error) {
	var out strings.Builder
	var failure error
	for _, p := range parts {
		piece, ok, err := ev.renderPart(ctx, p, s)
		switch {
		case err != nil:
		case ok:
			err = ev.emit(len(piece))
		case len(parts) == 1:
			return nil, nil
		default:
			err = missing("a value for " + p.expression.label)
		}
		if failure = moreSevere(failure, err); err != nil && isLimitError(err) {
			break
		}
		out.WriteString(piece)
	}
	return out.String(), failure
}

func (ev *evaluator) renderPart(ctx context.Context, p part, s *scope) (piece string, hasValue bool, err error) {
	if p.expression == nil {
		return p.text, true, nil
	}
	value, err := ev.evaluate(ctx, p.expression, s)
	if value = present(value); err != nil || value == nil {
		return "", false, err
	}
	piece, err = textOf(value)
	return piece, true, errors.WithMessage(err, p.expression.label)
}
