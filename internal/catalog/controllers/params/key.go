package params

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	// KeyName names the Secret that holds a namespace's Key. Whoever can read it can
	// read the parameters' own Secrets, and a backup of the namespace has both.
	KeyName = "tenon-parameters-key"

	keyField    = "key"
	keyedPrefix = "hmac-"
	digestSize  = 16
)

// A Key keeps a digest of secret parameters from confirming a guess at them.
type Key []byte

var secretGVK = corev1.SchemeGroupVersion.WithKind("Secret")

// ReadKey returns a namespace's Key, or nil if it has none.
func ReadKey(reads *loop.Reads, namespace string) (Key, error) {
	name := types.NamespacedName{Namespace: namespace, Name: KeyName}
	stored, _, err := reads.Get(cache.Named(secretGVK, name), name)
	if stored == nil {
		return nil, errors.Wrapf(err, "cannot read Secret %s", KeyName)
	}
	return keyIn(stored)
}

// CreateKey gives a Key to a namespace in which ReadKey has found none.
func CreateKey(ctx context.Context, reads *loop.Reads, namespace string) (Key, error) {
	name := types.NamespacedName{Namespace: namespace, Name: KeyName}
	store, err := reads.Store(cache.Named(secretGVK, name))
	if err != nil {
		return nil, err
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"immutable": true, "stringData": map[string]any{keyField: rand.Text()}}}
	secret.SetGroupVersionKind(secretGVK)
	secret.SetNamespace(namespace)
	secret.SetName(KeyName)
	// A backup takes the catalog's Secrets by this label.
	secret.SetLabels(map[string]string{v1alpha1.LabelBound: "true"})
	stored, err := store.Create(ctx, secret)
	if apierrors.IsAlreadyExists(err) {
		return nil, loop.ErrStale
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot create Secret %s, which keys the digest of the parameters", KeyName)
	}
	return keyIn(stored)
}

func keyIn(stored *cache.Object) (Key, error) {
	key := connection.DetailsOf(stored.Decode().Object)[keyField]
	if len(key) < digestSize {
		return nil, invalid("Secret %s has no key for the parameters' digest: restore it, or delete it to have a new one", KeyName)
	}
	return key, nil
}

// IsUnkeyed reports whether properties hold digests of secret parameters that were
// made without a Key.
func IsUnkeyed(p *v1alpha1.Properties) bool {
	return p != nil && p.SecretsDigest != "" && (isPlain(p.SecretsDigest) || isPlain(p.ParametersDigest))
}

// isPlain goes by the length, since a keyed digest has a prefix.
func isPlain(digest string) bool { return len(digest) == hex.EncodedLen(digestSize) }

// Apply keys the digests in properties that have secret parameters. A keyed digest
// is made from the plain one, so those that were equal stay equal, and the
// parameters need not be at hand.
func (k Key) Apply(p *v1alpha1.Properties) {
	if IsUnkeyed(p) {
		p.ParametersDigest, p.SecretsDigest = k.keyed(p.ParametersDigest), k.keyed(p.SecretsDigest)
	}
}

// keyed returns the keyed form of a plain digest, and any other text as it is.
func (k Key) keyed(digest string) string {
	if k == nil || !isPlain(digest) {
		return digest
	}
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(digest))
	return keyedPrefix + hex.EncodeToString(mac.Sum(nil)[:digestSize])
}
