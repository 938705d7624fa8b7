package remote

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxDepth bounds the nesting of an object in a response.
const maxDepth = 200

var (
	readinessOf = map[fnv1.Ready]step.Readiness{fnv1.Ready_READY_TRUE: step.Ready, fnv1.Ready_READY_FALSE: step.Unready}
	statusOf    = map[fnv1.Status]string{
		fnv1.Status_STATUS_CONDITION_TRUE: "True", fnv1.Status_STATUS_CONDITION_FALSE: "False",
	}
)

// failureOf returns the response's first fatal result, or nil.
func failureOf(rsp *fnv1.RunFunctionResponse) *step.Failure {
	for _, r := range rsp.GetResults() {
		if r.GetSeverity() == fnv1.Severity_SEVERITY_FATAL {
			message := "the function returned a fatal result: " + r.GetMessage()
			return &step.Failure{Message: message, Conditions: decodeConditions(rsp)}
		}
	}
	return nil
}

// decodeResponse replaces the state's desired objects and context, and adds to
// its results and conditions.
func decodeResponse(rsp *fnv1.RunFunctionResponse, stepName string, state *step.State) (err error) {
	xr := rsp.GetDesired().GetComposite()
	state.Composite = step.Composite{ConnectionDetails: map[string][]byte{}, Readiness: readinessOf[xr.GetReady()]}
	maps.Copy(state.Composite.ConnectionDetails, xr.GetConnectionDetails())
	if state.Composite.Object, err = decodeObject(xr.GetResource(), 0); err != nil {
		return errors.Wrap(err, "the desired composite")
	}
	if state.Context, err = decodeObject(rsp.GetContext(), 0); err != nil {
		return errors.Wrap(err, "the context")
	}
	if err := decodeResources(rsp.GetDesired().GetResources(), state); err != nil {
		return err
	}
	maps.DeleteFunc(state.Withheld, func(name, _ string) bool { return state.Resources[name] != nil })

	for _, r := range rsp.GetResults() {
		state.Results = append(state.Results, step.Result{
			Warning: r.GetSeverity() != fnv1.Severity_SEVERITY_NORMAL,
			Reason:  r.GetReason(),
			Message: fmt.Sprintf("step %q: %s", stepName, r.GetMessage()),
			ToClaim: r.GetTarget() == fnv1.Target_TARGET_COMPOSITE_AND_CLAIM,
		})
	}
	state.Conditions = append(state.Conditions, decodeConditions(rsp)...)
	return nil
}

// decodeResources replaces the state's resources, but keeps what the protocol has no field for.
func decodeResources(desired map[string]*fnv1.Resource, state *step.State) error {
	out := make(map[string]*step.Resource, len(desired))
	for _, name := range slices.Sorted(maps.Keys(desired)) {
		object, err := decodeObject(desired[name].GetResource(), 0)
		if err != nil {
			return errors.Wrapf(err, "resource %q", name)
		}
		out[name] = &step.Resource{Object: object, Readiness: readinessOf[desired[name].GetReady()]}
	}
	for name, was := range state.Resources {
		switch is := out[name]; {
		case was.Err != nil:
			// The function saw a resource that had failed to render, so its response can neither apply nor
			// delete it.
			out[name] = was
		case is != nil && is.Readiness != step.Ready:
			is.Reason = was.Reason
		}
	}
	state.Resources = out
	return nil
}

// keepGenerateNames is for functions that copy each observed name into the
// desired resource. A named resource gets no generateName, so each would
// otherwise be written a second time, only to lose that field.
func keepGenerateNames(observed map[string]step.Object, desired map[string]*step.Resource) {
	for name, r := range desired {
		is, want := object.Map(observed[name], "metadata"), object.Map(r.Object, "metadata")
		echoed := object.String(want, "name")
		if echoed != "" && is["name"] == echoed && is["generateName"] != nil && want["generateName"] == nil {
			want["generateName"] = is["generateName"]
		}
	}
}

func decodeConditions(rsp *fnv1.RunFunctionResponse) []step.Condition {
	var out []step.Condition
	for _, c := range rsp.GetConditions() {
		out = append(out, step.Condition{
			Type: c.GetType(), Status: cmp.Or(statusOf[c.GetStatus()], "Unknown"), Reason: c.GetReason(),
			Message: c.GetMessage(), ToClaim: c.GetTarget() == fnv1.Target_TARGET_COMPOSITE_AND_CLAIM,
		})
	}
	return out
}

// errNotJSON is one error for both causes, so that the message does not depend
// on which a walk over a map meets first.
var errNotJSON = errors.Errorf("it holds a number that is not finite, or more than %d levels of nesting", maxDepth)

func decodeObject(s *structpb.Struct, depth int) (out step.Object, err error) {
	out = make(step.Object, len(s.GetFields()))
	for key, value := range s.GetFields() {
		if out[key], err = decodeValue(value, depth+1); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func decodeValue(v *structpb.Value, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errNotJSON
	}
	switch kind := v.GetKind().(type) {
	case *structpb.Value_StructValue:
		return decodeObject(kind.StructValue, depth)
	case *structpb.Value_ListValue:
		out := make([]any, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			var err error
			if out[i], err = decodeValue(item, depth+1); err != nil {
				return nil, err
			}
		}
		return out, nil
	case *structpb.Value_NumberValue:
		if math.IsNaN(kind.NumberValue) || math.IsInf(kind.NumberValue, 0) {
			return nil, errNotJSON
		}
		return object.Clone(kind.NumberValue), nil
	}
	return v.AsInterface(), nil
}
