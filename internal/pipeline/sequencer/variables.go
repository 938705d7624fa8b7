package sequencer

import (
	"context"
	"maps"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/cel-go/cel"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Conditions see the protocol's own messages, because CEL treats those unlike
// maps: an empty field can be read, and yet has() is false for it.
var (
	stateType = cel.ObjectType("apiextensions.fn.proto.v1.State")
	compiler  = expr.NewCompiler(
		cel.Types(&fnv1.State{}),
		cel.Variable("observed", stateType),
		cel.Variable("desired", stateType),
		cel.Variable("context", cel.MapType(cel.StringType, cel.DynType)),
	)
)

var readiness = map[step.Readiness]fnv1.Ready{step.Ready: fnv1.Ready_READY_TRUE, step.Unready: fnv1.Ready_READY_FALSE}

// errNotText stands in for the library's error, which quotes the value.
var errNotText = errors.New("it holds text that is not UTF-8")

func (s *sequencer) variables(ctx context.Context, req *step.Request, state *step.State) (map[string]any, error) {
	observed, err := s.observed(ctx, req)
	if err != nil {
		return nil, err
	}
	desired, err := desiredOf(state)
	if err != nil {
		return nil, err
	}
	shared, err := structpb.NewStruct(state.Context)
	if err != nil {
		return nil, errors.Wrap(errNotText, "the context")
	}
	return map[string]any{"observed": observed, "desired": desired, "context": shared}, nil
}

func (s *sequencer) observed(ctx context.Context, req *step.Request) (*fnv1.State, error) {
	observe := func(obj step.Object) (*fnv1.Resource, error) {
		r, err := message(obj, step.ReadinessUnspecified)
		if err == nil && s.readsSecrets {
			r.ConnectionDetails, err = req.Reader.ConnectionDetails(ctx, obj)
		}
		return r, err
	}
	composite, err := observe(req.Composite)
	if err != nil {
		return nil, errors.Wrap(err, "the composite")
	}
	out := &fnv1.State{Composite: composite, Resources: map[string]*fnv1.Resource{}}
	for _, name := range slices.Sorted(maps.Keys(req.Resources)) {
		if out.Resources[name], err = observe(req.Resources[name]); err != nil {
			return nil, errors.Wrapf(err, "resource %q", name)
		}
	}
	return out, nil
}

func desiredOf(state *step.State) (*fnv1.State, error) {
	composite, err := message(state.Composite.Object, state.Composite.Readiness)
	if err != nil {
		return nil, errors.Wrap(err, "the composite")
	}
	composite.ConnectionDetails = state.Composite.ConnectionDetails
	out := &fnv1.State{Composite: composite, Resources: map[string]*fnv1.Resource{}}
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		r := state.Resources[name]
		if out.Resources[name], err = message(r.Object, r.Readiness); err != nil {
			return nil, errors.Wrapf(err, "resource %q", name)
		}
	}
	return out, nil
}

func message(obj step.Object, r step.Readiness) (*fnv1.Resource, error) {
	fields, err := structpb.NewStruct(obj)
	if err != nil {
		return nil, errNotText
	}
	return &fnv1.Resource{Resource: fields, Ready: readiness[r]}, nil
}
