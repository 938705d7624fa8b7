package params

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
)

const (
	// KeyName names the Secret that holds a namespace's Key, under KeyField. It is kept in that
	// namespace, so that it has the same readers and backups as the parameters' own Secrets.
	KeyName  = "tenon-parameters-key"
	KeyField = "key"

	keyedPrefix = "hmac-"
	digestSize  = 16
)

// A Key is the HMAC key for digests of secret parameters. Without it, anyone who can read a status
// could test guesses at those parameters against their digest.
type Key []byte

// ParseKey returns the Key in a Secret's data.
func ParseKey(data map[string][]byte) (Key, error) {
	key := data[KeyField]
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

// isPlain reports whether a digest is unkeyed. A keyed one is longer, because of its prefix.
func isPlain(digest string) bool { return len(digest) == hex.EncodedLen(digestSize) }

// Apply replaces unkeyed digests of secret parameters with keyed ones. A keyed digest is computed
// from the unkeyed one, so this does not need the parameters, and equal digests stay equal.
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
