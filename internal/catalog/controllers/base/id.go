package base

import (
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// nonceSize is the number of random bytes in an ID. Its other 74 free bits are a hash.
const nonceSize = 6

// A Ref identifies a Broker, an Instance or a Binding.
type Ref struct {
	Kind string
	Key  types.NamespacedName
}

// NewID returns a UUID by which a broker will know an instance or binding of this object.
//
// A tenant can write any ID into a spec, an annotation or perhaps a status, so finding an ID there
// does not prove that it belongs to the object. Instead, part of each ID is a hash of its owner's
// kind, namespace and name. That needs no registry, and still holds after a restore.
func (o Ref) NewID() string { return o.withHash(uuid.New()).String() }

// Issued reports whether id came from NewID.
func (o Ref) Issued(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && o.withHash(parsed).String() == id
}

func (o Ref) withHash(id uuid.UUID) uuid.UUID {
	sum := sha256.Sum256(slices.Concat(id[:nonceSize], []byte(o.Kind+"/"+o.Key.String())))
	copy(id[nonceSize:], sum[:])
	// The version and variant of a random UUID, which some brokers check.
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

// permit refuses an ID that was not issued to the object, unless the Broker lets the object adopt
// it.
func (o Ref) permit(id string, broker *v1alpha1.Broker) error {
	if o.Issued(id) || slices.Contains(broker.Spec.Adoptions,
		v1alpha1.Adoption{ExternalID: id, Namespace: o.Key.Namespace, Name: o.Key.Name}) {
		return nil
	}
	return status.Waitingf(v1alpha1.ReasonAdoptionNotAllowed,
		"ID %q was not issued to %s %s. To adopt it, an operator must list it in spec.adoptions of Broker %s. "+
			"To order anew, create the object without spec.externalID and the annotation %s",
		id, o.Kind, o.Key, broker.Name, v1alpha1.AnnotationRecord)
}
