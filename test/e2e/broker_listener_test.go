package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
)

func brokerBasic(login string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(login))
}

func TestBrokerAuthenticatesEveryRequest(t *testing.T) {
	f := isolate(t)
	b := f.startBroker(server.Options{})
	// Nothing but an admitted request learns that a path does not exist.
	as := func(authorization string) brokerOutcome {
		return b.send("GET", "/v2/nothing", "", "Authorization", authorization)
	}
	for authorization, status := range map[string]int{
		"Bearer sesame": 404, "bearer sesame": 404, brokerBasic("ann:open-sesame"): 404,
		"": 401, "Bearer": 401, "Bearer open-sesame": 401, "sesame": 401,
		brokerBasic("ann:sesame"): 401, brokerBasic("bob:open-sesame"): 401, brokerBasic("ann:"): 401, brokerBasic(":"): 401,
	} {
		b.want(as(authorization), status, "description")
	}
	for _, method := range []string{"GET", "PUT", "PATCH", "DELETE"} {
		for _, path := range []string{
			"/v2/catalog", brokerPath("i"), brokerPath("i") + "/last_operation", brokerPath("i", "b"),
		} {
			b.want(b.send(method, path, "", "Authorization", ""), 401)
		}
	}

	for version, status := range map[string]int{"": 400, "2.12": 412, "3.0": 412, "2": 412, "2.13": 404, "2.18": 404} {
		b.want(b.send("GET", "/v2/nothing", "", "X-Broker-API-Version", version), status)
	}
	r := b.want(b.send("POST", "/v2/catalog", "", "X-Broker-API-Request-Identity", "r1"), 405)
	b.same([]any{r.header.Get("X-Broker-API-Request-Identity"), r.header.Get("Allow"), r.header.Get("Content-Type")},
		"[r1, GET, application/json]")

	login := f.core("Secret", "login")
	f.patch(t, login, `stringData: {password: fresh, previous-password: open-sesame, token: ""}`)
	eventually(t, func() error { return as(brokerBasic("ann:fresh")).is(404) })
	b.want(as(brokerBasic("ann:open-sesame")), 404)
	b.want(as("Bearer sesame"), 401)
	f.delete(t, login)
	eventually(t, func() error { return as(brokerBasic("ann:fresh")).is(401) })
	b.want(as(""), 401)
}

func TestBrokerRenewsItsCertificate(t *testing.T) {
	f := isolate(t)
	b := f.startBroker(server.Options{TLSSecret: f.ns + "/certificate"})
	for range 2 {
		certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		must(t, err)
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(certificate)
		b.http = &http.Client{
			Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted}},
		}
		if r := b.send("GET", "/v2/nothing", ""); r.err == nil {
			t.Fatalf("got %d before the certificate was there", r.status)
		}
		_, err = f.tryApply(t, parse(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: certificate, namespace: %s}, stringData: {tls.crt: %q, tls.key: %q}}`, f.ns, certificate, key))[0])
		must(t, err)
		eventually(t, func() error { return b.send("GET", "/v2/nothing", "").is(404) })
	}
	b.url = strings.Replace(b.url, "https", "http", 1)
	if r := b.send("GET", "/v2/nothing", ""); r.status == 404 {
		t.Error("a request without TLS was served")
	}
}

func TestBrokerFlagsAreCheckedBeforeUpStarts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	for flag, text := range map[string]string{
		"--no-engine": "part of the engine", "--broker-id=x": "--broker-namespace is missing",
	} {
		if out := tenonOffline(t, "", "up", "--dir", dir, "--broker-address", "127.0.0.1:0", flag); out.code != 1 ||
			out.stdout != "" || !strings.Contains(out.stderr, text) {
			t.Errorf("%s: got %+v, want only an error that says %q", flag, out, text)
		}
	}
}
