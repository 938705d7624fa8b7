package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	keyToken = "token"
	// previousPrefix starts the keys that stay valid beside a new password or
	// token, until every platform has changed over.
	previousPrefix = "previous-"
)

// credentials are the digests of the passwords and tokens that a request may present. All digests
// have the same length, so the time of a comparison does not reveal a password's length.
type credentials [][sha256.Size]byte

func basicDigest(username, password string) [sha256.Size]byte {
	return sha256.Sum256([]byte("basic " + username + ":" + password))
}

func bearerDigest(token string) [sha256.Size]byte { return sha256.Sum256([]byte("bearer " + token)) }

func parseCredentials(data connection.Details) (*credentials, error) {
	var c credentials
	for _, prefix := range []string{"", previousPrefix} {
		username, password := data[corev1.BasicAuthUsernameKey], data[prefix+corev1.BasicAuthPasswordKey]
		if len(username) > 0 && len(password) > 0 {
			c = append(c, basicDigest(string(username), string(password)))
		}
		// A header cannot carry the line break that ends a file.
		if token := strings.TrimSpace(string(data[prefix+keyToken])); token != "" {
			c = append(c, bearerDigest(token))
		}
	}
	if len(c) == 0 {
		return nil, errors.New("it has neither a username and a password, nor a token")
	}
	return &c, nil
}

// admit reports whether the request presents one of the credentials.
func (c *credentials) admit(r *http.Request) bool {
	var presented [sha256.Size]byte
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch username, password, basic := r.BasicAuth(); {
	case c == nil:
		return false
	case basic:
		presented = basicDigest(username, password)
	case strings.EqualFold(scheme, "Bearer"):
		presented = bearerDigest(token)
	default:
		return false
	}
	matches := 0
	for _, valid := range *c {
		matches |= subtle.ConstantTimeCompare(valid[:], presented[:])
	}
	return matches == 1
}

func parseCertificate(data connection.Details) (*tls.Certificate, error) {
	certificate, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, errors.Wrap(err, "its tls.crt and tls.key are not a certificate and its key")
	}
	return &certificate, nil
}

// A watchedSecret is the parsed content of a Secret. It is kept in memory, so that unauthenticated
// requests cause no request to the API server.
type watchedSecret[T any] struct {
	value  atomic.Pointer[T]
	loaded chan struct{}
}

// watchSecret follows a Secret until ctx ends. The value is nil while the Secret
// is absent or unusable: deleting credentials revokes them.
func watchSecret[T any](
	ctx context.Context, watches *cache.Manager, log logr.Logger, key types.NamespacedName,
	parse func(connection.Details) (*T, error),
) *watchedSecret[T] {
	w := &watchedSecret[T]{loaded: make(chan struct{})}
	store, changed, release := watches.Notify(cluster.Named(corev1.SchemeGroupVersion.WithKind("Secret"), key))
	markLoaded := sync.OnceFunc(func() { close(w.loaded) })
	go func() {
		defer release()
		defer markLoaded()
		for ctx.Err() == nil {
			if value, err := readSecret(store, key, parse); !errors.Is(err, cluster.ErrLoading) {
				if err != nil {
					log.Info("The broker refuses all requests until its Secret is usable",
						"secret", key.String(), "error", err.Error())
				}
				w.value.Store(value)
				markLoaded()
			}
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
	}()
	return w
}

func readSecret[T any](
	store *cache.Store, key types.NamespacedName, parse func(connection.Details) (*T, error),
) (*T, error) {
	if err := store.Err(); err != nil {
		return nil, err
	}
	secret := store.Get(key)
	if secret == nil {
		return nil, errors.New("it does not exist")
	}
	return parse(connection.DetailsOf(secret.Decode().Object))
}
