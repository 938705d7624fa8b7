package gotemplate

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/extraresources"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var readinessNames = map[step.Readiness]string{step.Ready: "READY_TRUE", step.Unready: "READY_FALSE"}

// A request is all that a template's data is made from.
type request struct {
	*step.Request
	state *step.State
	input step.Object
	// found holds the step's required resources and the template's extra ones.
	found map[string][]step.Object

	compositeDetails map[string][]byte
	resourceDetails  map[string]map[string][]byte
}

func (r *request) loadConnectionDetails(ctx context.Context) (err error) {
	if r.compositeDetails, err = r.Reader.ConnectionDetails(ctx, r.Composite); err != nil {
		return errors.Wrap(err, "cannot read the composite's connection details")
	}
	r.resourceDetails = map[string]map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(r.Resources)) {
		if r.resourceDetails[name], err = r.Reader.ConnectionDetails(ctx, r.Resources[name]); err != nil {
			return errors.Wrapf(err, "cannot read the connection details of resource %q", name)
		}
	}
	return nil
}

func (r *request) fetch(ctx context.Context, requirements map[string]step.Selector) (err error) {
	r.found = map[string][]step.Object{}
	maps.Copy(r.found, r.Required)
	for _, key := range slices.Sorted(maps.Keys(requirements)) {
		if r.found[key], err = r.Reader.Objects(ctx, requirements[key]); err != nil {
			return errors.Wrapf(err, "ExtraResources %q", key)
		}
	}
	return nil
}

// shareFound leaves the objects that the template was given to later steps.
func (r *request) shareFound() {
	if len(r.found) == 0 {
		return
	}
	shared, ok := r.state.Context[extraresources.ContextKey].(map[string]any)
	if !ok {
		shared = map[string]any{}
		r.state.Context[extraresources.ContextKey] = shared
	}
	maps.Copy(shared, r.foundData(object.Clone))
}

// data returns a RunFunctionRequest as protobuf JSON, read as Kubernetes reads
// JSON: whole numbers are integers. Each document in it has passed through own.
func (r *request) data(own func(any) any) map[string]any {
	observed := map[string]any{"composite": entry(own(r.Composite), r.compositeDetails, step.ReadinessUnspecified)}
	put(observed, "resources", mapValues(r.Resources, func(name string, obj step.Object) any {
		return entry(own(obj), r.resourceDetails[name], step.ReadinessUnspecified)
	}))

	composite := r.state.Composite
	desired := map[string]any{"composite": entry(own(composite.Object), composite.ConnectionDetails, composite.Readiness)}
	put(desired, "resources", mapValues(r.state.Resources, func(_ string, d *step.Resource) any {
		return entry(own(d.Object), nil, d.Readiness)
	}))

	data := map[string]any{
		"meta":     map[string]any{},
		"observed": observed,
		"desired":  desired,
		"context":  own(r.state.Context),
		"input":    own(r.input),
	}
	found := r.foundData(own)
	put(data, "extraResources", found)
	put(data, "requiredResources", found)
	put(data, "credentials", mapValues(r.Credentials, func(_ string, secret map[string][]byte) any {
		credential := map[string]any{}
		put(credential, "data", encoded(secret))
		return map[string]any{"credentialData": credential}
	}))
	return data
}

func (r *request) foundData(own func(any) any) map[string]any {
	return mapValues(r.found, func(_ string, objects []step.Object) any {
		if len(objects) == 0 {
			return map[string]any{}
		}
		items := make([]any, len(objects))
		for i, obj := range objects {
			items[i] = entry(own(obj), nil, step.ReadinessUnspecified)
		}
		return map[string]any{"items": items}
	})
}

func entry(obj any, details map[string][]byte, readiness step.Readiness) map[string]any {
	out := map[string]any{"resource": obj}
	put(out, "connectionDetails", encoded(details))
	if name, ok := readinessNames[readiness]; ok {
		out["ready"] = name
	}
	return out
}

func encoded(secret map[string][]byte) map[string]any {
	return mapValues(secret, func(_ string, value []byte) any { return base64.StdEncoding.EncodeToString(value) })
}

// put leaves out an empty map, as protobuf JSON does.
func put(into map[string]any, key string, value map[string]any) {
	if len(value) > 0 {
		into[key] = value
	}
}

func mapValues[T any](in map[string]T, convert func(key string, value T) any) map[string]any {
	if len(in) == 0 {
		return nil
	}
	out := make(map[string]any, len(in))
	for key, value := range in {
		out[key] = convert(key, value)
	}
	return out
}
