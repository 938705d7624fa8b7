package connection

import (
	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// NoSecretStores ends each message about an external secret store.
const NoSecretStores = "external secret stores are unsupported; use writeConnectionSecretToRef, and copy that Secret to the store"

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
