package render

import (
	"bytes"
	"context"
	"encoding/base64"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// publish works out the composite's connection details, and stores its Secret.
func (p *pass) publish(ctx context.Context, state *step.State, targets []*target) {
	p.out.ConnectionDetails = connection.Allowed(state.Composite.ConnectionDetails, p.xrd.ConnectionSecretKeys)
	_, named := object.SecretRef(p.xr.Object)
	to, asked := object.SecretRef(p.claim)
	p.out.copiedToClaim = named || asked && len(p.out.ConnectionDetails) > 0 && !ledger.Delivers(targets, to)
	if p.out.Unpublished = p.foreign.Err(); p.foreign == nil && !p.xr.Modern {
		p.out.Unpublished = p.putSecret(ctx, p.xr.Object, p.out.ConnectionDetails)
	}
}

// putSecret stores the connection Secret that an object names, for its parent to
// read, unless the engine would refuse to.
func (t *tree) putSecret(ctx context.Context, obj Object, details map[string][]byte) error {
	key, named := object.SecretRef(obj)
	if !named {
		return nil
	}
	before, err := t.get(ctx, secretAt(key))
	if err != nil {
		return err
	}
	secret, owner := &unstructured.Unstructured{Object: secretOf(key, nil)}, &unstructured.Unstructured{Object: obj}
	if before != nil {
		secret.Object = runtime.DeepCopyJSON(before)
		if !t.controls(obj, before) {
			if err := connection.MayWrite(secret, owner); err != nil {
				return err
			}
		} else if maps.EqualFunc(connection.DetailsOf(before), details, bytes.Equal) {
			return nil
		}
	}
	connection.Fill(secret, owner, details)
	t.put(before, secret.Object)
	return nil
}

func (t *tree) controls(owner, obj Object) bool {
	controller := metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: obj})
	return controller != nil && t.refersTo(*controller, owner)
}

// refersTo goes by kind and name where a file has left out either UID.
func (t *tree) refersTo(ref metav1.OwnerReference, obj Object) bool {
	if ref.UID != "" && uidOf(obj) != t.derivedUID(obj) {
		return string(ref.UID) == uidOf(obj)
	}
	return ref.Kind == obj["kind"] && ref.Name == object.KeyOf(obj).Name
}

// isFamily reports whether an owner is the composite or one of its resources.
func (p *pass) isFamily(owner metav1.OwnerReference) bool {
	for _, c := range p.ledger.Children {
		if p.refersTo(owner, c.Object) {
			return true
		}
	}
	return p.refersTo(owner, p.xr.Object)
}

// collectSecret plays the garbage collector for a deleted object's connection
// Secret, which its replacement may be waiting for.
func (t *tree) collectSecret(ctx context.Context, owner Object) error {
	key, named := object.SecretRef(owner)
	if !named || !t.Composes(object.RefTo(owner).GVK().GroupKind()) {
		return nil
	}
	secret, err := t.get(ctx, secretAt(key))
	if secret == nil || !t.controls(owner, secret) {
		return err
	}
	t.delete(secretAt(key))
	for _, a := range t.applied {
		if a.nested != nil && a.nested.Unpublished != nil {
			a.asked = nil // It is rendered again.
		}
	}
	return nil
}

func secretAt(key types.NamespacedName) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: key.Name}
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
