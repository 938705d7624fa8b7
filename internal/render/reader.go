package render

import (
	"bytes"
	"context"
	"encoding/base64"
	"maps"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/controller/ledger"
	"github.com/tenon-dev/tenon/internal/resource"
)

// reader serves the steps of a pass, within the engine's limits.
type reader struct{ pass *pass }

func (r reader) Objects(ctx context.Context, s step.Selector) ([]Object, error) {
	p, gvk := r.pass, schema.FromAPIVersionAndKind(s.APIVersion, s.Kind)
	namespace, err := ledger.ReadNamespace(p.xr, s)
	if err != nil {
		return nil, err
	}
	selector, err := labels.ValidatedSelectorFromSet(s.Labels)
	if err != nil && s.Name == "" {
		return nil, errors.Wrapf(err, "cannot select %s by label", s.Kind)
	}
	found, err := p.list(ctx, gvk, func(obj Object) bool {
		key := resource.KeyOf(obj)
		if s.Name != "" {
			return key.Name == s.Name && (key.Namespace == "" || key.Namespace == namespace)
		}
		inScope := key.Namespace == "" || namespace == "" || key.Namespace == namespace
		return inScope && selector.Matches(labels.Set((&unstructured.Unstructured{Object: obj}).GetLabels()))
	})
	for i, obj := range found {
		p.secrets.Note(obj)
		found[i] = runtime.DeepCopyJSON(p.disguised(visible(obj)))
	}
	return found, err
}

func (r reader) ConnectionDetails(ctx context.Context, of Object) (map[string][]byte, error) {
	p := r.pass
	key, named := resource.SecretRef(of)
	own := uidOf(of) == string(p.xr.GetUID())
	if !named || own && p.xr.Modern {
		return nil, nil
	}
	if given, ok := p.input.ConnectionDetails[p.paths[resource.RefTo(of).ID()]]; ok && !own {
		p.secrets.Note(secretOf(key, given))
		return given, nil
	}
	secret, err := p.get(ctx, secretAt(key))
	if secret == nil {
		return nil, err
	}
	p.secrets.Note(secret)
	return connection.DetailsOf(p.disguised(secret)), nil
}

// publish works out the composite's connection details, and stores its Secret.
func (p *pass) publish(ctx context.Context, state *step.State) error {
	p.out.ConnectionDetails = connection.Allowed(state.Composite.ConnectionDetails, p.xrd.ConnectionSecretKeys)
	if p.xr.Modern {
		return nil
	}
	return p.putSecret(ctx, p.xr.Object, p.out.ConnectionDetails)
}

// putSecret stores the connection Secret that an object names, for its parent to read.
func (t *tree) putSecret(ctx context.Context, owner Object, details map[string][]byte) error {
	key, named := resource.SecretRef(owner)
	if !named {
		return nil
	}
	before, err := t.get(ctx, secretAt(key))
	if err != nil {
		return err
	}
	// Only its data matter, so a Secret that has them causes no further round.
	secret := secretOf(key, details)
	if before == nil || !maps.EqualFunc(connection.DetailsOf(before), details, bytes.Equal) {
		t.put(before, secret)
	}
	return nil
}

func secretAt(key types.NamespacedName) resource.Ref {
	return resource.Ref{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: key.Name}
}

func secretOf(key types.NamespacedName, details map[string][]byte) Object {
	data := make(map[string]any, len(details))
	for name, value := range details {
		data[name] = base64.StdEncoding.EncodeToString(value)
	}
	return Object{
		"apiVersion": "v1", "kind": "Secret", "type": connection.SecretType, "data": data,
		"metadata": map[string]any{"namespace": key.Namespace, "name": key.Name},
	}
}
