package function

import (
	"context"
	"crypto/x509"
	"encoding/base64"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	authoritySecret = "tenon-function-ca"     //nolint:gosec // A name, not a credential.
	clientSecret    = "tenon-function-client" //nolint:gosec // A name, not a credential.

	// annotationCertificate holds the digest of a certificate that Tenon issued:
	// on its Secret, and on the pods that have loaded it.
	annotationCertificate = object.TenonPrefix + "certificate"
)

// A keyring is a TLS Secret as it was read, or its absence.
type keyring struct {
	place
	keys keys
	// stored is the version that keys came from, so that no other is replaced.
	stored *cache.Object
	// owner is the Function that a new Secret belongs to, if any.
	owner *pkgv1.Function
}

func (p *pass) keyring(q cache.Query, name string) (*keyring, error) {
	at, err := p.place(q, name)
	if err != nil {
		return nil, err
	}
	ring, secret := &keyring{place: at, stored: at.get()}, &corev1.Secret{}
	_, err = at.read(secret)
	ring.keys = keysOf(secret)
	return ring, err
}

// secure makes sure of Tenon's own authority, and of a client's and a server's
// keys from it.
func (p *pass) secure(ctx context.Context, fn *pkgv1.Function, hosts ...string) (client, server keys, err error) {
	var rings [3]*keyring
	for i, name := range []string{authoritySecret, clientSecret, runtimeName(fn)} {
		if rings[i], err = p.keyring(p.ours(secretGVK), name); err != nil {
			return client, server, err
		}
	}
	root, clientRing, serverRing := rings[0], rings[1], rings[2]
	serverRing.owner = fn

	ca, err := p.keepAuthority(ctx, root)
	if err == nil {
		err = p.keepLeaf(ctx, ca, clientRing, subject{x509.ExtKeyUsageClientAuth, []string{"tenon"}})
	}
	if err == nil {
		err = p.keepLeaf(ctx, ca, serverRing, subject{x509.ExtKeyUsageServerAuth, hosts})
	}
	return clientRing.keys, serverRing.keys, err
}

// keepAuthority creates or extends the authority in a Secret, if it needs that.
func (p *pass) keepAuthority(ctx context.Context, ring *keyring) (ca *authority, err error) {
	switch ca = authorityOf(ring.keys); {
	case ca == nil:
		ca, err = newAuthority(p.now)
	case !p.now.Before(dueAt(ca.cert)):
		ca, err = ca.extended(p.now)
	}
	if err != nil {
		return nil, err
	}
	p.wakeAt(dueAt(ca.cert))
	return ca, p.save(ctx, ring, ca.keys)
}

// keepLeaf issues the certificate in a Secret, if it is missing, wrong or due.
func (p *pass) keepLeaf(ctx context.Context, ca *authority, ring *keyring, s subject) error {
	if until := ca.goodUntil(ring.keys, s); p.now.Before(until) {
		p.wakeAt(until)
		return nil
	}
	issued, err := ca.issue(s, p.now)
	if err != nil {
		return err
	}
	return p.save(ctx, ring, issued)
}

func (p *pass) save(ctx context.Context, ring *keyring, k keys) error {
	if k == ring.keys {
		return nil
	}
	if p.follows {
		if ring.stored == nil {
			return errors.Errorf("%s has not been issued: the Function's conditions say why", ring.ref)
		}
		return nil // It serves until the first shard has renewed it.
	}
	secret := ring.draft()
	for key, value := range map[string]string{corev1.TLSCertKey: k.certificate, corev1.TLSPrivateKeyKey: k.key, keyCA: k.ca} {
		if value != "" {
			object.Set(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		}
	}
	object.Set(secret.Object, k.digest(), "metadata", "annotations", annotationCertificate)

	var saved *cache.Object
	var err error
	if ring.stored == nil {
		err = p.create(ctx, ring.place, func() (err error) { saved, err = ring.store.Create(ctx, secret); return err })
	} else {
		saved, err = ring.store.Update(ctx, secret)
		err = ring.explain("renew", loop.StaleIfGone(err))
	}
	if err == nil {
		ring.keys, ring.stored = k, saved
	}
	return err
}

func (ring *keyring) draft() *unstructured.Unstructured {
	if ring.stored != nil {
		return ring.stored.Decode()
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"type": string(corev1.SecretTypeTLS)}}
	secret.SetGroupVersionKind(secretGVK)
	secret.SetNamespace(ring.ref.Namespace)
	secret.SetName(ring.ref.Name)
	secret.SetLabels(map[string]string{object.LabelFunctionRuntime: ring.ref.Name})
	if ring.owner != nil {
		secret.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(ring.owner, pkgv1.FunctionGVK)})
	}
	return secret
}
