package patch

import (
	"bytes"
	"cmp"
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A detail is one compiled connection detail.
type detail struct {
	name string
	kind v1beta1.ConnectionDetailType
	// text is the fixed value, or the key to read.
	text string
	path Path
}

func (c *compiler) details(list []v1beta1.ConnectionDetail, at *field.Path) []detail {
	var out []detail
	inner := &compiler{Report: &step.Report{}, dialect: c.dialect}
	for i := range list {
		if d, ok := inner.detail(&list[i], at.Index(i)); ok {
			out = append(out, d)
		}
	}
	// In mode Resources, Crossplane creates the resources despite a bad detail.
	c.addReport(inner.Report, c.dialect == Legacy)
	return out
}

func (c *compiler) detail(in *v1beta1.ConnectionDetail, at *field.Path) (d detail, ok bool) {
	d.name = deref(in.Name)
	d.kind = cmp.Or(deref(in.Type),
		when(in.Value != nil, v1beta1.ConnectionDetailTypeFromValue),
		when(in.FromConnectionSecretKey == nil && in.FromFieldPath != nil, v1beta1.ConnectionDetailTypeFromFieldPath),
		v1beta1.ConnectionDetailTypeFromConnectionSecretKey)
	switch d.kind {
	case v1beta1.ConnectionDetailTypeFromValue:
		ok = c.require(in.Value != nil, at.Child("value"), d.kind)
		d.text = deref(in.Value)
	case v1beta1.ConnectionDetailTypeFromConnectionSecretKey:
		ok = c.require(in.FromConnectionSecretKey != nil, at.Child("fromConnectionSecretKey"), d.kind)
		d.text = deref(in.FromConnectionSecretKey)
		d.name = cmp.Or(d.name, d.text)
	case v1beta1.ConnectionDetailTypeFromFieldPath:
		ok = c.require(in.FromFieldPath != nil, at.Child("fromFieldPath"), d.kind)
		var err error
		if d.path, err = ParsePath(deref(in.FromFieldPath)); ok && err != nil {
			c.Warnf(at.Child("fromFieldPath"), "%v; the detail is left out", err)
			return d, false
		}
	default:
		c.unknown(at.Child("type"), d.kind, "FromConnectionSecretKey, FromFieldPath or FromValue")
	}
	return d, ok && c.require(d.name != "", at.Child("name"), d.kind)
}

// extractDetails adds a live resource's connection details to the composite's.
// Those whose source is missing are left out.
func (r *run) extractDetails(ctx context.Context, t *template, live step.Object) error {
	out := r.state.Composite.ConnectionDetails
	var secret map[string][]byte
	loaded := false
	for _, d := range t.details {
		switch d.kind {
		case v1beta1.ConnectionDetailTypeFromValue:
			out[d.name] = []byte(d.text)
		case v1beta1.ConnectionDetailTypeFromFieldPath:
			if value, found, _ := d.path.Get(live); found {
				b, err := bytesOf(value)
				if err != nil {
					return errors.Errorf("connection detail %q cannot be written as JSON", d.name)
				}
				out[d.name] = b
			}
		case v1beta1.ConnectionDetailTypeFromConnectionSecretKey:
			if !loaded {
				var err error
				if secret, err = r.req.Reader.ConnectionDetails(ctx, live); err != nil {
					return errors.Wrap(err, "cannot read its connection Secret")
				}
				loaded = true
			}
			if value, ok := secret[d.text]; ok {
				out[d.name] = bytes.Clone(value)
			}
		}
	}
	return nil
}

// A secretRef names the Secret that is composed for a modern composite.
type secretRef struct {
	name, namespace string
	patches         []patch
}

func (c *compiler) secretRef(in v1beta1.WriteConnectionSecretToRef, at *field.Path) *secretRef {
	patches := c.patches(in.Patches, secretRoutes, at.Child("patches"))
	for i, p := range in.Patches {
		if to := cmp.Or(deref(p.ToFieldPath), deref(p.FromFieldPath)); to != "name" && to != "namespace" {
			c.unknown(at.Child("patches").Index(i).Child("toFieldPath"), deref(p.ToFieldPath), "name or namespace")
		}
	}
	return &secretRef{name: in.Name, namespace: in.Namespace, patches: patches}
}

// resolve patches the composite's own reference, or else the input's.
func (s *secretRef) resolve(xr step.Object) (name, namespace string, err error) {
	ref := step.Object{"name": s.name, "namespace": s.namespace}
	if own := object.Map(xr, "spec", object.FieldSecretRef); object.String(own, "name") != "" {
		ref = object.CloneMap(own)
	}
	for i := range s.patches {
		if err := s.patches[i].patchSecretRef(ref, xr); err != nil {
			return "", "", errors.Wrapf(err, "writeConnectionSecretToRef.%s", &s.patches[i])
		}
	}
	metadata := object.Map(xr, "metadata")
	return cmp.Or(object.String(ref, "name"), object.String(metadata, "name")+"-connection"),
		cmp.Or(object.String(ref, "namespace"), object.String(metadata, "namespace")), nil
}

func (p *patch) patchSecretRef(ref, xr step.Object) error {
	value, missing, err := p.evaluate(nil, xr)
	switch _, isString := value.(string); {
	case err != nil:
		return err
	case missing != nil:
		return when(p.required, p.absent(missing))
	case !isString:
		return errors.Errorf("the value is %s, not a string", object.TypeName(value))
	}
	return p.target.Set(ref, value)
}

// composeSecret turns the connection details of a modern composite, for which
// the engine writes no Secret, into one more resource. Those of earlier steps
// count too, and the last step to do this names the Secret.
func (r *run) composeSecret() error {
	xr, details := r.req.Composite, r.state.Composite.ConnectionDetails
	if _, modern := object.Map(xr, "spec")["crossplane"]; !modern || r.secret == nil || len(details) == 0 {
		return nil
	}
	name, namespace, err := r.secret.resolve(xr)
	if err != nil {
		return err
	}
	if namespace == "" {
		if r.state.Resources[step.ConnectionResourceName(xr)] == nil {
			r.state.Warn("The connection Secret is not written, because the composite is cluster-scoped: " +
				"set writeConnectionSecretToRef.namespace in the step's input")
		}
		return nil
	}
	r.state.ComposeConnectionSecret(xr, name, namespace)
	return nil
}
