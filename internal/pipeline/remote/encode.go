package remote

import (
	"context"
	"maps"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var capabilities = []fnv1.Capability{
	fnv1.Capability_CAPABILITY_CAPABILITIES,
	fnv1.Capability_CAPABILITY_REQUIRED_RESOURCES,
	fnv1.Capability_CAPABILITY_CREDENTIALS,
	fnv1.Capability_CAPABILITY_CONDITIONS,
	fnv1.Capability_CAPABILITY_REQUIRED_SCHEMAS,
}

var readyOf = map[step.Readiness]fnv1.Ready{step.Ready: fnv1.Ready_READY_TRUE, step.Unready: fnv1.Ready_READY_FALSE}

// encodeRequest returns the parts of a call that do not depend on requirements.
func encodeRequest(ctx context.Context, req *step.Request, state *step.State) (call *fnv1.RunFunctionRequest, err error) {
	call = &fnv1.RunFunctionRequest{Meta: &fnv1.RequestMeta{Capabilities: capabilities}, Credentials: map[string]*fnv1.Credentials{}}
	if call.Observed, err = encodeObserved(ctx, req); err != nil {
		return nil, err
	}
	if call.Desired, err = encodeDesired(state); err != nil {
		return nil, err
	}
	if call.Context, err = encodeObject(state.Context); err != nil {
		return nil, errors.Wrap(err, "cannot send the context")
	}
	for name, data := range req.Credentials {
		call.Credentials[name] = &fnv1.Credentials{Source: &fnv1.Credentials_CredentialData{CredentialData: &fnv1.CredentialData{Data: data}}}
	}
	return call, nil
}

func encodeObserved(ctx context.Context, req *step.Request) (*fnv1.State, error) {
	var pending error
	observe := func(object step.Object) (*fnv1.Resource, error) {
		details, err := req.Reader.ConnectionDetails(ctx, object)
		switch {
		case errors.Is(err, step.ErrPending):
			pending = err // Going on lets the others load meanwhile.
		case err != nil:
			return nil, err
		}
		encoded, err := encodeObject(object)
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

func encodeDesired(state *step.State) (*fnv1.State, error) {
	out := &fnv1.State{Resources: make(map[string]*fnv1.Resource, len(state.Resources))}
	if xr := state.Composite; len(xr.Object)+len(xr.ConnectionDetails) > 0 || xr.Readiness != step.ReadinessUnspecified {
		object, err := encodeObject(xr.Object)
		if err != nil {
			return nil, errors.Wrap(err, "cannot send the desired composite")
		}
		out.Composite = &fnv1.Resource{Resource: object, ConnectionDetails: xr.ConnectionDetails, Ready: readyOf[xr.Readiness]}
	}
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		object, err := encodeObject(state.Resources[name].Object)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot send the desired resource %q", name)
		}
		out.Resources[name] = &fnv1.Resource{Resource: object, Ready: readyOf[state.Resources[name].Readiness]}
	}
	return out, nil
}

func encodeObjects(objects []step.Object) (*fnv1.Resources, error) {
	out := &fnv1.Resources{}
	for _, o := range objects {
		encoded, err := encodeObject(o)
		if err != nil {
			return nil, err
		}
		out.Items = append(out.Items, &fnv1.Resource{Resource: encoded})
	}
	return out, nil
}

func encodeObject(o step.Object) (*structpb.Struct, error) {
	encoded, err := structpb.NewStruct(o)
	if err != nil {
		// The library's error quotes the value, which may be secret.
		return nil, errors.New("it holds a value that JSON cannot carry, such as text that is not UTF-8: encode that value in base64")
	}
	return encoded, nil
}
