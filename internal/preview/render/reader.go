package render

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// reader serves the steps of a pass, within the engine's limits.
type reader struct{ pass *pass }

func (r reader) Objects(ctx context.Context, s step.Selector) ([]Object, error) {
	p, gvk := r.pass, r.pass.cluster.Served(schema.FromAPIVersionAndKind(s.APIVersion, s.Kind))
	namespace, err := ledger.ReadNamespace(p.xr, s)
	if err != nil {
		return nil, err
	}
	selector, err := labels.ValidatedSelectorFromSet(s.Labels)
	if err != nil && s.Name == "" {
		return nil, errors.Wrapf(err, "cannot select %s by label", s.Kind)
	}
	found, err := p.list(ctx, gvk, func(obj Object) bool {
		key := object.KeyOf(obj)
		if s.Name != "" {
			return key.Name == s.Name && (key.Namespace == "" || key.Namespace == namespace)
		}
		inScope := key.Namespace == "" || namespace == "" || key.Namespace == namespace
		return inScope && selector.Matches(labels.Set((&unstructured.Unstructured{Object: obj}).GetLabels()))
	})
	for i, obj := range found {
		if err := budget.From(ctx).Lookup(budget.SizeOf(obj)); err != nil {
			return nil, err
		}
		p.secrets.NoteLookup(obj)
		found[i] = runtime.DeepCopyJSON(p.disguised(visible(obj)))
	}
	return found, err
}

func (r reader) ConnectionDetails(ctx context.Context, of Object) (map[string][]byte, error) {
	p := r.pass
	key, named := object.SecretRef(of)
	own := uidOf(of) == string(p.xr.GetUID())
	if own {
		key, named = p.xr.SecretKey()
	}
	if !named {
		return nil, nil
	}
	if given, ok := p.input.ConnectionDetails[p.paths[object.RefTo(of).ID()]]; ok && !own {
		p.secrets.Note(secretOf(key, given))
		return given, nil
	}
	secret, err := p.get(ctx, secretAt(key))
	if secret == nil || own && object.String(secret, "type") != connection.SecretType {
		return nil, err
	}
	if err := connection.MayRead(secret, of, p.isFamily); err != nil {
		p.foreign.Add(of, err)
		return nil, nil
	}
	p.secrets.Note(secret)
	return connection.DetailsOf(p.disguised(secret)), nil
}
