// Package protocol converts a step's request and state to the messages of the function
// protocol, for remote steps and for the sequencer's conditions.
package protocol

import (
	"context"
	"maps"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var readyOf = map[step.Readiness]fnv1.Ready{step.Ready: fnv1.Ready_READY_TRUE, step.Unready: fnv1.Ready_READY_FALSE}

// Observed returns the composite and its existing resources, with or without their connection details.
func Observed(ctx context.Context, req *step.Request, withDetails bool) (*fnv1.State, error) {
	var pending error
	observe := func(object step.Object) (*fnv1.Resource, error) {
		var details map[string][]byte
		var err error
		if withDetails {
			details, err = req.Reader.ConnectionDetails(ctx, object)
		}
		switch {
		case errors.Is(err, step.ErrPending):
			pending = err // Going on lets the others load meanwhile.
		case err != nil:
			return nil, err
		}
		encoded, err := Struct(object)
		return &fnv1.Resource{Resource: encoded, ConnectionDetails: details}, err
	}

	out := &fnv1.State{Resources: make(map[string]*fnv1.Resource, len(req.Resources))}
	var err error
	if out.Composite, err = observe(req.Composite); err != nil {
		return nil, errors.Wrap(err, "cannot observe the composite")
	}
	for _, name := range slices.Sorted(maps.Keys(req.Resources)) {
		if out.Resources[name], err = observe(req.Resources[name]); err != nil {
			return nil, errors.Wrapf(err, "cannot observe resource %q", name)
		}
	}
	return out, pending
}

// Desired returns what the steps so far want to exist.
func Desired(state *step.State) (*fnv1.State, error) {
	out := &fnv1.State{Resources: make(map[string]*fnv1.Resource, len(state.Resources))}
	xr := state.Composite
	composite, err := Struct(xr.Object)
	if err != nil {
		return nil, errors.Wrap(err, "cannot send the desired composite")
	}
	ready := readyOf[xr.Readiness]
	out.Composite = &fnv1.Resource{Resource: composite, ConnectionDetails: xr.ConnectionDetails, Ready: ready}
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		object, err := Struct(state.Resources[name].Object)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot send the desired resource %q", name)
		}
		out.Resources[name] = &fnv1.Resource{Resource: object, Ready: readyOf[state.Resources[name].Readiness]}
	}
	return out, nil
}

// Struct returns a document as a protobuf message.
func Struct(o step.Object) (*structpb.Struct, error) {
	encoded, err := structpb.NewStruct(o)
	if err != nil {
		// The library's error quotes the value, which may be secret.
		return nil, errors.New("it holds a value that JSON cannot carry, such as text that is not UTF-8: " +
			"encode that value in base64")
	}
	return encoded, nil
}
