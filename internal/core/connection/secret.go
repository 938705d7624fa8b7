// Package connection decides who may read and write a connection Secret, and what it holds.
package connection

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

// SecretType is the type of the Secrets that the engine and providers publish.
const SecretType = "connection.crossplane.io/v1alpha1" //nolint:gosec // A type, not a credential.

// Details are the keys and values of a connection Secret.
type Details = map[string][]byte

// DetailsOf returns a Secret's data.
func DetailsOf(secret map[string]any) Details {
	data := object.Map(secret, "data")
	details := make(Details, len(data))
	for key := range data {
		// The server holds bytes, and encodes them itself.
		details[key], _ = base64.StdEncoding.DecodeString(object.String(data, key))
	}
	return details
}

// Allowed returns the details that an XRD's connectionSecretKeys let through.
func Allowed(details Details, keys []string) Details {
	out := maps.Clone(details)
	maps.DeleteFunc(out, func(key string, _ []byte) bool { return len(keys) > 0 && !slices.Contains(keys, key) })
	return out
}

// MayRead says why a Secret does not hold the connection details of the object that
// names it. A claim's author may choose that name through a patch, and must reach
// neither another claim's Secret nor an ordinary one. inFamily tells whether an
// owner is the composite or one of its resources.
func MayRead(secret, of map[string]any, inFamily func(metav1.OwnerReference) bool) error {
	u := &unstructured.Unstructured{Object: secret}
	controller, publishedFor := metav1.GetControllerOfNoCopy(u), object.Annotation(secret, object.AnnotationPublishedFor)
	var fault string
	switch {
	case controller != nil && inFamily(*controller):
		return nil
	case controller != nil, publishedFor != "" && publishedFor != object.RefTo(of).ID():
		fault = "belongs to another object: name another"
	case object.String(secret, "type") == SecretType, slices.ContainsFunc(u.GetOwnerReferences(), inFamily):
		return nil
	default:
		fault = "is not a connection Secret: name another, or give it the type " + SecretType +
			" or that resource as its owner"
	}
	return errors.Errorf("Secret %s, which %s names in spec.writeConnectionSecretToRef, %s",
		object.KeyOf(secret), object.RefTo(of), fault)
}

// MayWrite says why owner must not publish to a Secret that exists.
func MayWrite(secret, owner *unstructured.Unstructured) error {
	const fix = "name another in spec.writeConnectionSecretToRef, or delete it"
	publishedFor := object.Annotation(secret.Object, object.AnnotationPublishedFor)
	key, controller := object.KeyOf(secret.Object), metav1.GetControllerOfNoCopy(secret)
	switch {
	case controller != nil && controller.UID == owner.GetUID():
		return nil
	case object.String(secret.Object, "type") != SecretType:
		return errors.Errorf("Secret %s exists and is not a connection Secret: %s", key, fix)
	case controller != nil, publishedFor != "" && publishedFor != object.RefTo(owner.Object).ID():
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
	delete(object.Map(secret.Object, "metadata", "labels"), object.LabelBucket)
	if bucket := shard.Of(owner.Object); bucket != "" {
		object.Set(secret.Object, bucket, "metadata", "labels", object.LabelBucket)
	}
	object.Set(secret.Object, object.RefTo(owner.Object).ID(), "metadata", "annotations", object.AnnotationPublishedFor)
	object.Set(secret.Object, object.WithController(secret.Object, owner), "metadata", "ownerReferences")
}

// IsBinding reports whether obj is a Binding of the service catalog.
func IsBinding(obj map[string]any) bool {
	return object.RefTo(obj).GVK().GroupKind() == catalog.BindingGVK.GroupKind()
}

// NoSecretStores ends each message about an external secret store.
const NoSecretStores = "external secret stores are unsupported; " +
	"use writeConnectionSecretToRef, and copy that Secret to the store"

// PublishesToStore reports whether a claim or composite asks for an external
// secret store.
func PublishesToStore(obj map[string]any) bool {
	return object.Map(obj, "spec", object.FieldPublishTo) != nil
}

// StoreWarnings says so if a Composition names an external secret store.
// Crossplane v1 names the store "default" in every Composition, used or not.
func StoreWarnings(spec *v1.CompositionSpec) []string {
	if ref := spec.PublishConnectionDetailsWithStoreConfigRef; ref == nil || ref.Name == "default" {
		return nil
	}
	return []string{"spec.publishConnectionDetailsWithStoreConfigRef has no effect: " + NoSecretStores}
}
