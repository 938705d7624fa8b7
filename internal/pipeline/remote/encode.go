package remote

import (
	"context"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/pipeline/protocol"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var capabilities = []fnv1.Capability{
	fnv1.Capability_CAPABILITY_CAPABILITIES,
	fnv1.Capability_CAPABILITY_REQUIRED_RESOURCES,
	fnv1.Capability_CAPABILITY_CREDENTIALS,
	fnv1.Capability_CAPABILITY_CONDITIONS,
	fnv1.Capability_CAPABILITY_REQUIRED_SCHEMAS,
}

// encodeRequest returns the parts of a call that do not depend on requirements.
func encodeRequest(ctx context.Context, req *step.Request, state *step.State) (*fnv1.RunFunctionRequest, error) {
	observed, err := protocol.Observed(ctx, req, true)
	if err != nil {
		return nil, err
	}
	call := &fnv1.RunFunctionRequest{Meta: &fnv1.RequestMeta{Capabilities: capabilities}, Observed: observed}
	if call.Desired, err = protocol.Desired(state); err != nil {
		return nil, err
	}
	if xr := state.Composite; len(xr.Object)+len(xr.ConnectionDetails) == 0 && xr.Readiness == step.ReadinessUnspecified {
		call.Desired.Composite = nil
	}
	if call.Context, err = protocol.Struct(state.Context); err != nil {
		return nil, errors.Wrap(err, "cannot send the context")
	}
	call.Credentials = map[string]*fnv1.Credentials{}
	for name, data := range req.Credentials {
		source := &fnv1.Credentials_CredentialData{CredentialData: &fnv1.CredentialData{Data: data}}
		call.Credentials[name] = &fnv1.Credentials{Source: source}
	}
	return call, nil
}

func encodeObjects(objects []step.Object) (*fnv1.Resources, error) {
	out := &fnv1.Resources{}
	for _, o := range objects {
		encoded, err := protocol.Struct(o)
		if err != nil {
			return nil, err
		}
		out.Items = append(out.Items, &fnv1.Resource{Resource: encoded})
	}
	return out, nil
}
