package controlplane

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	year         = 365 * 24 * time.Hour
	caLifetime   = 10 * year
	leafLifetime = 2 * year

	// Certificates are renewed only at start, so this is how long a control
	// plane is sure to be able to run.
	renewBefore = year
)

// credentials are the control plane's keys and certificates. They outlive a
// restart, so that copied kubeconfigs and issued tokens keep working.
type credentials struct {
	ca, server, admin     *keyPair
	serviceAccountKeyFile string
}

type keyPair struct {
	certFile, keyFile string
	certPEM, keyPEM   []byte
	cert              *x509.Certificate
	key               crypto.Signer
}

func loadCredentials(dir string) (*credentials, error) {
	ca, err := loadKeyPair(filepath.Join(dir, "ca"), nil, caLifetime, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "tenon-ca"},
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
	if err != nil {
		return nil, err
	}
	server, err := loadKeyPair(filepath.Join(dir, "server"), ca, leafLifetime, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{loopback},
	})
	if err != nil {
		return nil, err
	}
	admin, err := loadKeyPair(filepath.Join(dir, "admin"), ca, leafLifetime, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "tenon-admin", Organization: []string{user.SystemPrivilegedGroup}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return nil, err
	}
	c := &credentials{
		ca: ca, server: server, admin: admin, serviceAccountKeyFile: filepath.Join(dir, "service-account.key"),
	}
	_, _, err = loadKey(c.serviceAccountKeyFile)
	return c, err
}

// loadKeyPair reads base.key and base.crt, making either if need be. A renewal
// keeps the key, so what a renewed authority signed before stays valid. With no
// issuer, the certificate signs itself.
func loadKeyPair(base string, issuer *keyPair, lifetime time.Duration, template *x509.Certificate) (*keyPair, error) {
	p := &keyPair{certFile: base + ".crt", keyFile: base + ".key"}
	var err error
	if p.key, p.keyPEM, err = loadKey(p.keyFile); err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = p
	}
	if p.readCert() == nil && p.usable(issuer) {
		return p, nil
	}

	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(lifetime)
	p.cert = template
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, p.key.Public(), issuer.key)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot sign %s", p.certFile)
	}
	data, err := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot encode %s", p.certFile)
	}
	if err := writeFile(p.certFile, data); err != nil {
		return nil, err
	}
	return p, p.readCert()
}

func (p *keyPair) readCert() error {
	data, err := os.ReadFile(p.certFile)
	if err != nil {
		return err
	}
	certs, err := cert.ParseCertsPEM(data)
	if err != nil {
		return errors.Wrapf(err, "cannot parse %s", p.certFile)
	}
	p.cert, p.certPEM = certs[0], data
	return nil
}

func (p *keyPair) usable(issuer *keyPair) bool {
	public, ok := p.key.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && public.Equal(p.cert.PublicKey) &&
		p.cert.CheckSignatureFrom(issuer.cert) == nil &&
		time.Now().After(p.cert.NotBefore) &&
		time.Until(p.cert.NotAfter) > renewBefore
}

func loadKey(path string) (crypto.Signer, []byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if data, err = keyutil.MakeEllipticPrivateKeyPEM(); err == nil {
			err = writeFile(path, data)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	parsed, err := keyutil.ParsePrivateKeyPEM(data)
	key, ok := parsed.(crypto.Signer)
	if err != nil || !ok {
		return nil, nil, errors.Errorf("%s is not a private key: delete it to have a new one made", path)
	}
	return key, data, nil
}
