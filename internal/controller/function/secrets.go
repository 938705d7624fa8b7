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
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	authoritySecret = "tenon-function-ca"     //nolint:gosec // A name, not a credential.
	clientSecret    = "tenon-function-client" //nolint:gosec // A name, not a credential.

	// annotationCertificate holds the digest of a certificate that Tenon issued:
	// on its Secret, and on the pods that have loaded it.
	annotationCertificate = object.TenonPrefix + "certificate"
)

// A tlsSecret is a TLS Secret as it was read, or its absence.
type tlsSecret struct {
	place
	keys keys
	// stored is the version that keys came from, so that no other is replaced.
	stored *cluster.Object
	// owner is the Function that a new Secret belongs to, if any.
	owner *pkgv1.Function
}

func (p *pass) tlsSecret(q cluster.Query, name string) (*tlsSecret, error) {
	at, err := p.place(q, name)
	if err != nil {
		return nil, err
	}
	secret, typed := &tlsSecret{place: at, stored: at.get()}, &corev1.Secret{}
	_, err = at.read(typed)
	secret.keys = keysOf(typed)
	return secret, err
}

// ensureKeys creates or renews Tenon's own authority, and a client's and a server's
// keys from it.
func (p *pass) ensureKeys(ctx context.Context, fn *pkgv1.Function, hosts ...string) (client, server keys, err error) {
	var secrets [3]*tlsSecret
	for i, name := range []string{authoritySecret, clientSecret, runtimeName(fn)} {
		if secrets[i], err = p.tlsSecret(p.ours(secretGVK), name); err != nil {
			return client, server, err
		}
	}
	root, clientKeys, serverKeys := secrets[0], secrets[1], secrets[2]
	serverKeys.owner = fn

	ca, err := p.ensureAuthority(ctx, root)
	if err == nil {
		err = p.ensureLeaf(ctx, ca, clientKeys, subject{x509.ExtKeyUsageClientAuth, []string{"tenon"}})
	}
	if err == nil {
		err = p.ensureLeaf(ctx, ca, serverKeys, subject{x509.ExtKeyUsageServerAuth, hosts})
	}
	return clientKeys.keys, serverKeys.keys, err
}

// ensureAuthority creates or extends the authority in a Secret, if it needs that.
func (p *pass) ensureAuthority(ctx context.Context, secret *tlsSecret) (ca *authority, err error) {
	switch ca = authorityOf(secret.keys); {
	case ca == nil:
		ca, err = newAuthority(p.now)
	case !p.now.Before(dueAt(ca.cert)):
		ca, err = ca.extended(p.now)
	}
	if err != nil {
		return nil, err
	}
	p.wakeAt(dueAt(ca.cert))
	return ca, p.save(ctx, secret, ca.keys)
}

// ensureLeaf issues the certificate in a Secret, if it is missing, wrong or due.
func (p *pass) ensureLeaf(ctx context.Context, ca *authority, secret *tlsSecret, s subject) error {
	if until := ca.goodUntil(secret.keys, s); p.now.Before(until) {
		p.wakeAt(until)
		return nil
	}
	issued, err := ca.issue(s, p.now)
	if err != nil {
		return err
	}
	return p.save(ctx, secret, issued)
}

func (p *pass) save(ctx context.Context, secret *tlsSecret, k keys) error {
	if k == secret.keys {
		return nil
	}
	if p.readOnly {
		if secret.stored == nil {
			return errors.Errorf("%s has not been issued: the Function's conditions say why", secret.ref)
		}
		return nil // It serves until the first shard has renewed it.
	}
	u := secret.draft()
	for key, value := range map[string]string{
		corev1.TLSCertKey: k.certificate, corev1.TLSPrivateKeyKey: k.key, keyCA: k.ca,
	} {
		if value != "" {
			object.Set(u.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		}
	}
	object.Set(u.Object, k.digest(), "metadata", "annotations", annotationCertificate)

	var saved *cluster.Object
	var err error
	if secret.stored == nil {
		err = p.create(ctx, secret.place, func() (err error) { saved, err = secret.store.Create(ctx, u); return err })
	} else {
		saved, err = secret.store.Update(ctx, u)
		err = secret.explain("renew", cluster.StaleIfGone(err))
	}
	if err == nil {
		secret.keys, secret.stored = k, saved
	}
	return err
}

func (secret *tlsSecret) draft() *unstructured.Unstructured {
	if secret.stored != nil {
		return secret.stored.Decode()
	}
	u := &unstructured.Unstructured{Object: map[string]any{"type": string(corev1.SecretTypeTLS)}}
	u.SetGroupVersionKind(secretGVK)
	u.SetNamespace(secret.ref.Namespace)
	u.SetName(secret.ref.Name)
	u.SetLabels(map[string]string{object.LabelFunctionRuntime: secret.ref.Name})
	if secret.owner != nil {
		u.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(secret.owner, pkgv1.FunctionGVK)})
	}
	return u
}
