package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/connection"
)

const (
	keyToken = "token"
	// previousPrefix starts the keys that stay valid beside a new password or
	// token, until every platform has changed over.
	previousPrefix = "previous-"
)

// credentials are the digests of what a request may present. Digests have one
// length, so comparing them tells nothing of a password's.
type credentials [][sha256.Size]byte

func basicDigest(username, password string) [sha256.Size]byte {
	return sha256.Sum256([]byte("basic " + username + ":" + password))
}

func bearerDigest(token string) [sha256.Size]byte { return sha256.Sum256([]byte("bearer " + token)) }

func parseCredentials(data connection.Details) (*credentials, error) {
	var c credentials
	for _, prefix := range []string{"", previousPrefix} {
		if username, password := data[corev1.BasicAuthUsernameKey], data[prefix+corev1.BasicAuthPasswordKey]; len(username) > 0 && len(password) > 0 {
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

// Prepare does an operator's part on a local control plane: it creates the
// namespaces, and a Secret with a random password, unless they are there.
func Prepare(ctx context.Context, cfg *rest.Config, o Options) error {
	core, err := corev1client.NewForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot create a client")
	}
	key := keyOf(o.Secret)
	for _, name := range []string{o.Namespace, key.Namespace} {
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			return errors.Wrapf(err, "cannot create namespace %s", name)
		}
	}
	_, err = core.Secrets(key.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name},
		StringData: map[string]string{corev1.BasicAuthUsernameKey: "platform", corev1.BasicAuthPasswordKey: rand.Text()},
	}, metav1.CreateOptions{})
	return errors.Wrapf(client.IgnoreAlreadyExists(err), "cannot create Secret %s", key)
}
