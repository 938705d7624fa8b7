package function

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	out := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestEndpointOf(t *testing.T) {
	for _, tc := range []struct {
		text, insecure string
		want           endpoint
	}{
		{"127.0.0.1:9443", "", endpoint{"127.0.0.1:9443", "127.0.0.1", true}},
		{"[::1]:9443", "", endpoint{"[::1]:9443", "::1", true}},
		{"localhost:9443", "", endpoint{"localhost:9443", "localhost", true}},
		{"localhost:9443", "false", endpoint{"localhost:9443", "localhost", false}},
		{"localhost.example.org:1", "", endpoint{"localhost.example.org:1", "localhost.example.org", false}},
		{"dns:///fn.team:9443", "", endpoint{"fn.team:9443", "fn.team", false}},
		{"fn.team:9443", "true", endpoint{"fn.team:9443", "fn.team", true}},
		{text: "fn.team:9443", insecure: "yes"},
		{text: "fn.team"},
		{text: ":9443"},
		{text: "fn.team:70000"},
		{text: "https://fn.team:9443"},
		{text: "unix:///fn.sock"},
	} {
		got, err := endpointOf(&pkgv1.Function{ObjectMeta: metav1.ObjectMeta{
			Annotations: map[string]string{pkgv1.AnnotationEndpoint: tc.text, pkgv1.AnnotationInsecure: tc.insecure},
		}})
		if got != tc.want || (err != nil) != (tc.want == endpoint{}) {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}

func TestImageOf(t *testing.T) {
	for text, want := range map[string]string{
		`{spec: {package: "example.org/a/b:v1"}}`:  "example.org/a/b:v1",
		`{spec: {package: "localhost:5000/b:v1"}}`: "localhost:5000/b:v1",
		`{spec: {package: "a/b:v1"}}`:              "",
		`{spec: {package: "b:v1.0"}}`:              "",
		`{spec: {package: "a/b:v1"}, status: {currentIdentifier: "a/b:v1", resolvedPackage: "example.net/b:v1"}}`:                     "example.net/b:v1",
		`{spec: {package: "example.org/b:v2"}, status: {currentIdentifier: "example.org/b:v1", resolvedPackage: "example.net/b:v1"}}`: "example.org/b:v2",
	} {
		if got, err := imageOf(decode[pkgv1.Function](t, text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestRuntimeNamesAreValidAndDistinct(t *testing.T) {
	long, seen := strings.Repeat("a", 200), map[string]bool{}
	for _, name := range []string{"a-b", "a.b", "1", long + "x", long + "y"} {
		got := runtimeName(&pkgv1.Function{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if seen[got] || len(validation.IsDNS1035Label(got)) > 0 {
			t.Errorf("%s: got %s", name, got)
		}
		seen[got] = true
	}
}

func TestAssess(t *testing.T) {
	type verdict struct{ Healthy, Dialled, Awaited bool }
	for _, tc := range []struct {
		deployment, says string
		want             verdict
	}{
		{`{}`, pkgv1.AnnotationEndpoint, verdict{}},
		{`{status: {observedGeneration: 1}}`, "no available pod", verdict{Awaited: true}},
		{`{status: {conditions: [{type: Progressing, status: "False"}]}}`, "no available pod", verdict{}},
		{`{spec: {replicas: 0}, status: {conditions: [{type: Available, status: "True"}]}}`, "0 replicas", verdict{}},
		{`{status: {conditions: [{type: Available, status: "True"}]}}`, "It runs", verdict{true, true, false}},
		{`{spec: {replicas: 3}, status: {availableReplicas: 1}}`, "It runs", verdict{true, true, false}},
		{`{status: {availableReplicas: 1, conditions: [{type: Progressing, status: "False"}]}}`, "cannot roll out", verdict{Dialled: true}},
	} {
		out := assess(decode[appsv1.Deployment](t, tc.deployment), "fn:9443", keys{})
		if diff := cmp.Diff(tc.want, verdict{out.healthy, out.route.Problem == "", out.route.Restarting}); diff != "" ||
			!strings.Contains(out.health, tc.says) {
			t.Errorf("%s: %s\n%s", tc.deployment, out.health, diff)
		}
	}
}

func TestCertificates(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	now, server := time.Now(), subject{x509.ExtKeyUsageServerAuth, []string{"fn.team.svc", "127.0.0.1"}}
	ca, err := newAuthority(now)
	must(err)
	other, err := newAuthority(now)
	must(err)
	extended, err := ca.extended(now.Add(time.Minute))
	must(err)
	issued, err := ca.issue(server, now)
	must(err)
	reissued, err := extended.issue(server, now)
	must(err)

	if got, want := ca.goodUntil(issued, server),
		now.Add(leafLifetime-renewalMargin).Truncate(time.Second); !got.Equal(want) {
		t.Errorf("due at %s, want %s", got, want)
	}
	for name, until := range map[string]time.Time{
		"no keys":           ca.goodUntil(keys{}, server),
		"another's key":     ca.goodUntil(keys{issued.certificate, reissued.key, issued.ca}, server),
		"another host":      ca.goodUntil(issued, subject{hosts: []string{"other"}}),
		"another authority": other.goodUntil(keys{issued.certificate, issued.key, other.keys.certificate}, server),
		"an older ca.crt":   extended.goodUntil(issued, server),
	} {
		if !until.IsZero() {
			t.Errorf("%s: good until %s", name, until)
		}
	}

	// While pods roll, each side has a different certificate of the authority.
	for root, k := range map[*x509.Certificate]keys{ca.cert: reissued, extended.cert: issued} {
		roots := x509.NewCertPool()
		roots.AddCert(root)
		leaf, _ := k.parse()
		_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "fn.team.svc"})
		must(err)
	}
}
