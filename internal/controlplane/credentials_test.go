package controlplane

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestCredentialsRenewal(t *testing.T) {
	cases := map[string]struct {
		damage               func(t *testing.T, dir string, c *credentials)
		renewed, oldStillFit bool
	}{
		"Intact": {damage: func(*testing.T, string, *credentials) {}, oldStillFit: true},
		"NearExpiry": {renewed: true, oldStillFit: true, damage: func(t *testing.T, dir string, c *credentials) {
			must(t, os.Remove(c.admin.certFile))
			template := *c.admin.cert
			_, err := loadKeyPair(filepath.Join(dir, "admin"), c.ca, time.Hour, &template)
			must(t, err)
		}},
		"AuthorityReissued": {oldStillFit: true, damage: func(t *testing.T, _ string, c *credentials) {
			must(t, os.WriteFile(c.ca.certFile, []byte("junk"), ownerOnlyFile))
		}},
		"AuthorityKeyLost": {renewed: true, damage: func(t *testing.T, _ string, c *credentials) {
			must(t, os.Remove(c.ca.keyFile))
		}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			before, err := loadCredentials(dir)
			must(t, err)
			tc.damage(t, dir, before)
			after, err := loadCredentials(dir)
			must(t, err)

			roots := x509.NewCertPool()
			roots.AddCert(after.ca.cert)
			nextYear := x509.VerifyOptions{
				Roots: roots, CurrentTime: time.Now().Add(year), KeyUsages: after.admin.cert.ExtKeyUsage,
			}
			_, err = after.admin.cert.Verify(nextYear)
			must(t, err)
			if _, err := before.admin.cert.Verify(nextYear); (err == nil) != tc.oldStillFit {
				t.Errorf("verifying the old certificate: got %v, want success %t", err, tc.oldStillFit)
			}
			if got := !bytes.Equal(before.admin.certPEM, after.admin.certPEM); got != tc.renewed {
				t.Errorf("renewed: got %t, want %t", got, tc.renewed)
			}
		})
	}
}
