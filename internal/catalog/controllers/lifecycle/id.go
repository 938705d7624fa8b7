package lifecycle

import (
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
)

// nonceSize is the random part of an ID. The other 74 free bits are its seal.
const nonceSize = 6

// An Owner is the Instance or Binding that an ID belongs to.
//
// A tenant can write any ID into a spec, an annotation or perhaps a status, so
// the place where an ID is found proves nothing. Instead each ID is sealed with
// its owner's kind, namespace and name. That needs no registry, and it holds
// after a restore.
type Owner struct {
	Kind string
	Key  types.NamespacedName
}

// NewID returns a UUID that no other owner can use.
func (o Owner) NewID() string { return o.seal(uuid.New()).String() }

// Issued reports whether id came from NewID.
func (o Owner) Issued(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && o.seal(parsed).String() == id
}

func (o Owner) seal(id uuid.UUID) uuid.UUID {
	sum := sha256.Sum256(slices.Concat(id[:nonceSize], []byte(o.Kind+"/"+o.Key.String())))
	copy(id[nonceSize:], sum[:])
	// The version and variant of a random UUID, which some brokers check.
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

// Permit refuses an ID that is neither the owner's own nor given to it.
func (o Owner) Permit(id string, broker *v1alpha1.Broker) error {
	if o.Issued(id) || slices.Contains(broker.Spec.Adoptions, v1alpha1.Adoption{ExternalID: id, Namespace: o.Key.Namespace, Name: o.Key.Name}) {
		return nil
	}
	return Problemf(v1alpha1.ReasonAdoptionNotAllowed,
		"ID %q was not issued to %s %s. To adopt it, an operator must list it in spec.adoptions of Broker %s. To order anew, create the object without spec.externalID and the annotation %s",
		id, o.Kind, o.Key, broker.Name, v1alpha1.AnnotationRecord)
}
