// Package connection reads and writes connection Secrets.
package connection

import (
	"bytes"
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/shard"
)

// SecretType is the type of the Secrets that the engine and providers publish.
const SecretType = "connection.crossplane.io/v1alpha1" //nolint:gosec // A type, not a credential.

var (
	secretGVK = corev1.SchemeGroupVersion.WithKind("Secret")
	// Providers' Secrets are in no bucket, so every shard has them.
	published = live.Query{GVK: secretGVK, Fields: "type=" + SecretType, Index: live.ByController, Division: live.Inclusive}
)

// Details are the keys and values of a connection Secret.
type Details = map[string][]byte

// Warm starts the watch of connection Secrets.
func Warm(reads *engine.Reads) {
	_, _ = reads.Store(published) // Only the watch matters.
}

// Published returns the connection Secret at key, or nil.
func Published(reads *engine.Reads, key types.NamespacedName) (*live.Object, error) {
	secret, _, err := reads.Get(published, key)
	return secret, err
}

// Read returns the Secret at key, of any type, or nil. One that is not a
// connection Secret is watched by name, so that no stranger's is ever held.
func Read(reads *engine.Reads, key types.NamespacedName) (*live.Object, error) {
	if secret, err := Published(reads, key); secret != nil || err != nil {
		return secret, err
	}
	secret, _, err := reads.Get(live.Named(secretGVK, key), key)
	return secret, err
}

// DetailsOf returns a Secret's data.
func DetailsOf(secret map[string]any) Details {
	data := resource.Map(secret, "data")
	details := make(Details, len(data))
	for key := range data {
		// The server holds bytes, and encodes them itself.
		details[key], _ = base64.StdEncoding.DecodeString(resource.String(data, key))
	}
	return details
}

// Allowed returns the details that an XRD's connectionSecretKeys let through.
func Allowed(details Details, keys []string) Details {
	out := maps.Clone(details)
	maps.DeleteFunc(out, func(key string, _ []byte) bool { return len(keys) > 0 && !slices.Contains(keys, key) })
	return out
}

// Publish makes the Secret at key hold exactly the details, controlled by owner.
func Publish(ctx context.Context, reads *engine.Reads, owner *unstructured.Unstructured, key types.NamespacedName, details Details) (wrote bool, err error) {
	stored, store, err := reads.Get(published, key)
	if err != nil {
		return false, err
	}
	if stored == nil {
		secret := &unstructured.Unstructured{Object: map[string]any{"type": SecretType}}
		secret.SetGroupVersionKind(secretGVK)
		secret.SetNamespace(key.Namespace)
		secret.SetName(key.Name)
		Fill(secret, owner, details)
		if _, err := store.Create(ctx, secret); !apierrors.IsAlreadyExists(err) {
			return err == nil, errors.Wrapf(err, "cannot create Secret %s", key)
		}
		if stored, err = store.Fetch(ctx, key); err != nil {
			return false, errors.Wrapf(err, "cannot read Secret %s", key)
		}
		if stored == nil {
			return false, engine.ErrStale
		}
	}

	secret := stored.Decode()
	if err := MayWrite(secret, owner); err != nil {
		return false, err
	}
	if resource.ControlledBy(secret.Object, owner) && shard.Of(secret.Object) == shard.Of(owner.Object) && maps.EqualFunc(DetailsOf(secret.Object), details, bytes.Equal) {
		return false, nil
	}
	Fill(secret, owner, details)
	_, err = store.Update(ctx, secret)
	return err == nil, errors.Wrapf(engine.StaleIfGone(err), "cannot update Secret %s", key)
}

// Bring moves the Secret at key to its owner's bucket, if it is in another. There
// the owner would take it for absent, and a step might make a new password.
func Bring(ctx context.Context, reads *engine.Reads, owner *unstructured.Unstructured, key types.NamespacedName) error {
	stored, store, err := reads.Get(published, key)
	if stored != nil || err != nil || !live.ValidKey(key) {
		return err
	}
	if stored, err = store.Fetch(ctx, key); stored == nil {
		return errors.Wrapf(err, "cannot read Secret %s", key)
	}
	draft := store.Edit(stored)
	if MayWrite(draft.Unstructured, owner) == nil {
		draft.Set(shard.Of(owner.Object), "metadata", "labels", resource.LabelBucket)
	}
	_, err = draft.Save(ctx)
	return errors.Wrapf(engine.StaleIfGone(err), "cannot label Secret %s", key)
}

// Retire deletes the Secrets that were published for owner under other names
// than key. The zero key retires them all.
func Retire(ctx context.Context, reads *engine.Reads, owner *unstructured.Unstructured, key types.NamespacedName) error {
	store, err := reads.Store(published)
	if err != nil {
		return err
	}
	for _, old := range store.Linked(string(owner.GetUID())) {
		if old.Key == key || old.Deleting || !isPublishedFor(old, owner) {
			continue
		}
		if err := store.Delete(ctx, old, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot delete the former Secret %s", old.Key)
		}
	}
	return nil
}

// isPublishedFor tells a Secret that was published for its controller from one that
// it composed. A claim composes nothing, and Crossplane's Secrets have no annotation.
func isPublishedFor(secret *live.Object, owner *unstructured.Unstructured) bool {
	publishedFor := resource.Annotation(secret.Decode().Object, resource.AnnotationPublishedFor)
	return publishedFor == resource.RefTo(owner.Object).ID() || publishedFor == "" && secret.Key.Namespace == owner.GetNamespace()
}

// MayRead says why a Secret does not hold the connection details of the object that
// names it. A claim's author may choose that name through a patch, and must reach
// neither another claim's Secret nor an ordinary one. inFamily tells whether an
// owner is the composite or one of its resources.
func MayRead(secret, of map[string]any, inFamily func(metav1.OwnerReference) bool) error {
	u := &unstructured.Unstructured{Object: secret}
	controller, publishedFor := metav1.GetControllerOfNoCopy(u), resource.Annotation(secret, resource.AnnotationPublishedFor)
	var fault string
	switch {
	case controller != nil && inFamily(*controller):
		return nil
	case controller != nil, publishedFor != "" && publishedFor != resource.RefTo(of).ID():
		fault = "belongs to another object: name another"
	case resource.String(secret, "type") == SecretType, slices.ContainsFunc(u.GetOwnerReferences(), inFamily):
		return nil
	default:
		fault = "is not a connection Secret: name another, or give it the type " + SecretType + " or that resource as its owner"
	}
	return errors.Errorf("Secret %s, which %s names in spec.writeConnectionSecretToRef, %s", resource.KeyOf(secret), resource.RefTo(of), fault)
}

// MayWrite says why owner must not publish to a Secret that exists.
func MayWrite(secret, owner *unstructured.Unstructured) error {
	const fix = "name another in spec.writeConnectionSecretToRef, or delete it"
	publishedFor := resource.Annotation(secret.Object, resource.AnnotationPublishedFor)
	key, controller := resource.KeyOf(secret.Object), metav1.GetControllerOfNoCopy(secret)
	switch {
	case controller != nil && controller.UID == owner.GetUID():
		return nil
	case resource.String(secret.Object, "type") != SecretType:
		return errors.Errorf("Secret %s exists and is not a connection Secret: %s", key, fix)
	case controller != nil, publishedFor != "" && publishedFor != resource.RefTo(owner.Object).ID():
		return errors.Errorf("Secret %s exists and belongs to another object: %s", key, fix)
	}
	return nil
}

// Fill gives a Secret exactly the details, and marks it as owner's.
func Fill(secret, owner *unstructured.Unstructured, details Details) {
	data := make(map[string]any, len(details))
	for key, value := range details {
		data[key] = base64.StdEncoding.EncodeToString(value)
	}
	secret.Object["data"] = data
	delete(resource.Map(secret.Object, "metadata", "labels"), resource.LabelBucket)
	if bucket := shard.Of(owner.Object); bucket != "" {
		resource.Set(secret.Object, bucket, "metadata", "labels", resource.LabelBucket)
	}
	resource.Set(secret.Object, resource.RefTo(owner.Object).ID(), "metadata", "annotations", resource.AnnotationPublishedFor)
	resource.Set(secret.Object, resource.WithController(secret.Object, owner), "metadata", "ownerReferences")
}
