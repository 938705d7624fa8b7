package function

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	day               = 24 * time.Hour
	authorityLifetime = 3650 * day
	leafLifetime      = 365 * day
	// A certificate is renewed when a third of its life is left, or this much
	// if that is less.
	renewalMargin = 120 * day
	clockSkew     = 5 * time.Minute

	keyCA = "ca.crt"
)

// keys is the content of a TLS Secret, in PEM. An authority has no ca.
type keys struct{ certificate, key, ca string }

func keysOf(secret *corev1.Secret) keys {
	return keys{
		string(secret.Data[corev1.TLSCertKey]), string(secret.Data[corev1.TLSPrivateKeyKey]), string(secret.Data[keyCA]),
	}
}

// parse returns nil unless the certificate and the key make a pair.
func (k keys) parse() (*x509.Certificate, crypto.Signer) {
	pair, err := tls.X509KeyPair([]byte(k.certificate), []byte(k.key))
	signer, ok := pair.PrivateKey.(crypto.Signer)
	if err != nil || !ok {
		return nil, nil
	}
	return pair.Leaf, signer
}

// digest changes whenever a server must load its keys again.
func (k keys) digest() string { return digest([]byte(k.certificate + k.ca)) }

func dueAt(c *x509.Certificate) time.Time {
	return c.NotAfter.Add(-min(c.NotAfter.Sub(c.NotBefore)/3, renewalMargin))
}

// An authority signs certificates.
type authority struct {
	keys   keys
	cert   *x509.Certificate
	signer crypto.Signer
}

// authorityOf returns nil if the keys cannot sign.
func authorityOf(k keys) *authority {
	cert, signer := k.parse()
	if cert == nil || !cert.IsCA {
		return nil
	}
	return &authority{keys: k, cert: cert, signer: signer}
}

func newAuthority(now time.Time) (*authority, error) {
	signer, key, err := newKey()
	if err != nil {
		return nil, err
	}
	draft := &authority{keys: keys{key: key}, signer: signer, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: "Tenon functions"}, KeyUsage: x509.KeyUsageCertSign, IsCA: true,
		BasicConstraintsValid: true,
	}}
	return draft.extended(now)
}

// extended returns the authority with a new lifetime. Its name and key stay, so
// holders of the old certificate and of the new trust each other meanwhile.
func (a *authority) extended(now time.Time) (*authority, error) {
	template, k := *a.cert, a.keys
	template.SerialNumber = nil
	var err error
	if k.certificate, err = a.sign(&template, a.signer.Public(), now, authorityLifetime); err != nil {
		return nil, err
	}
	return authorityOf(k), nil
}

// A subject is what a certificate must be good for.
type subject struct {
	usage x509.ExtKeyUsage
	// hosts are DNS names or IP addresses. There is at least one.
	hosts []string
}

func (a *authority) issue(s subject, now time.Time) (keys, error) {
	signer, key, err := newKey()
	if err != nil {
		return keys{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Tenon function peer"}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{s.usage}, BasicConstraintsValid: true,
	}
	for _, host := range s.hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, err := a.sign(template, signer.Public(), now, leafLifetime)
	return keys{certificate, key, a.keys.certificate}, err
}

// signed returns the certificate of the keys, or nil if it is not this authority's.
func (a *authority) signed(k keys) *x509.Certificate {
	if cert, _ := k.parse(); cert != nil && cert.CheckSignatureFrom(a.cert) == nil {
		return cert
	}
	return nil
}

// goodUntil returns when the keys must be replaced; the zero time means at once.
func (a *authority) goodUntil(k keys, s subject) time.Time {
	cert := a.signed(k)
	uncovered := func(host string) bool { return cert.VerifyHostname(host) != nil }
	if cert == nil || k.ca != a.keys.certificate || slices.ContainsFunc(s.hosts, uncovered) {
		return time.Time{}
	}
	return dueAt(cert)
}

func (a *authority) sign(
	template *x509.Certificate, public crypto.PublicKey, now time.Time, lifetime time.Duration,
) (string, error) {
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, public, a.signer)
	if err != nil {
		return "", errors.Wrap(err, "cannot sign a certificate")
	}
	encoded, err := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	return string(encoded), errors.Wrap(err, "cannot encode a certificate")
}

func newKey() (crypto.Signer, string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", errors.Wrap(err, "cannot generate a key")
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, string(encoded), errors.Wrap(err, "cannot encode a key")
}
