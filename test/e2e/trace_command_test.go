package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

// A traceLog is text that one goroutine writes while another reads.
type traceLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *traceLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *traceLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A traceRecorder records each request's path, and each response.
type traceRecorder struct {
	next          http.RoundTripper
	paths, bodies *traceLog
}

func (tap traceRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	_, _ = fmt.Fprintln(tap.paths, req.Method, req.URL.Path)
	response, err := tap.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.TeeReader(response.Body, tap.bodies))
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

func TestTraceNamesKindsAsKubectlDoes(t *testing.T) {
	f := isolate(t)
	// Other tests have Widgets too, so these names are the fixture's own.
	kind := strings.ToUpper(f.ns) + "Gadget"
	singular := strings.ToLower(kind)
	f.put(strings.Replace(widgetXRD, "{kind: Widget, plural: widgets}",
		"{kind: "+kind+", plural: "+singular+"s, shortNames: [NSg]}", 1))
	claim := f.put(`{apiVersion: GROUP/v1, kind: ` + kind + `, metadata: {name: orders, namespace: NS}, spec: {}}`)
	f.awaitCause(claim, kind+" XWidget", "there is no Composition")

	for _, name := range []string{
		kind, singular, singular + "s", f.ns + "g", singular + "s." + f.group, singular + "s.v1." + f.group,
		kind + ".v1." + f.group,
	} {
		for _, args := range [][]string{{name + "/orders"}, {name, "orders"}} {
			if out := f.tenon(t, "", append([]string{"trace", "-n", f.ns}, args...)...); out.code != 2 ||
				!strings.HasPrefix(out.stdout, claim.String()) {
				t.Errorf("%v: %+v", args, out)
			}
		}
	}
	if out := f.tenon(t, "", "trace", singular+"z/orders"); out.code != 1 ||
		!strings.Contains(out.stderr, "did you mean") {
		t.Errorf("%+v", out)
	}
	for typed, want := range map[string]string{
		singular[:len(singular)-1]: singular, singular + "/o": singular + "/orders", singular + " o": "orders",
	} {
		args := append([]string{"__complete", "trace", "--kubeconfig", f.kubeconfig(t), "-n", f.ns}, strings.Fields(typed)...)
		if out := tenonOffline(t, "", args...); !strings.HasPrefix(out.stdout, want+"\n") {
			t.Errorf("completing %q: %+v", typed, out)
		}
	}

	// The core group's Binding, which cannot be read, does not hide the catalog's.
	f.put(`
{apiVersion: catalog.tenon.dev/v1alpha1, kind: Instance, metadata: {name: db, namespace: NS}, spec: {serviceClassName: NS-none, brokerName: NS-none}}`)
	f.put(`{apiVersion: catalog.tenon.dev/v1alpha1, kind: Binding, metadata: {name: app, namespace: NS}, spec: {instanceRef: {name: db}}}`)
	must(t, traceLacks(f.tenon(t, "", "trace", "binding/app", "-n", f.ns).stdout,
		"├─ Instance "+f.ns+"/db", "│ ├─ ServiceClass "+f.ns+"-none - - - Missing", "│ └─ Broker "+f.ns+"-none - - - Missing",
		"└─ Secret "+f.ns+"/db"))
}

func TestTraceListsManyAndReadsNoSecretValue(t *testing.T) {
	const password = "correct horse battery"
	f := isolate(t)
	f.define()
	var resources string
	for i := range 20 {
		resources += fmt.Sprintf(`
- name: s%d
  base: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}, stringData: {password: %s}}
  readinessChecks: [{type: None}]
  connectionDetails: [{name: password, fromFieldPath: data.password}]`, i, password)
	}
	f.compose("", "", inResources(resources))
	claim := f.claim("a", "writeConnectionSecretToRef: {name: login}")
	f.await(t, claim, ready)
	f.await(t, f.core("Secret", "login"))

	cfg, paths, bodies := rest.CopyConfig(f.config), &traceLog{}, &traceLog{}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return traceRecorder{next, paths, bodies} })
	client, err := kube.New(cfg)
	must(t, err)
	result, err := trace.Client{Client: client}.Trace(t.Context(), claim)
	must(t, err)
	text := result.Text(trace.TextOptions{Wide: true})
	if strings.Count(text, "Secret "+f.ns+"/") != 22 || strings.Contains(text, "Missing") {
		t.Errorf("want 20 resources and 2 connection Secrets:\n%s", text)
	}
	if got := strings.Count(paths.String(), "/secrets"); got != 3 {
		t.Errorf("want a list and 2 gets of Secrets:\n%s", paths)
	}
	// The Composition has the password in the clear, so look for it as a Secret has it.
	if got := bodies.String(); strings.Contains(got, base64.StdEncoding.EncodeToString([]byte(password))) ||
		strings.Contains(text, password) {
		t.Error("a Secret's value was read")
	}
}

func TestTraceWatchFollowsTheTree(t *testing.T) {
	f := isolate(t)
	f.define()
	claim := f.claim("a", "")
	// This user may only get, and so has to poll.
	tenant := f.asTenant("widgets")
	f.patch(t, ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: f.ns, Name: f.ns + "-widgets"},
		`rules: [{apiGroups: [`+f.group+`], resources: [widgets], verbs: [get]}]`)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	watch := func(ctx context.Context, as *fixture) (*traceLog, chan int) {
		out, code := &traceLog{}, make(chan int, 1)
		args := f.traceArgs(claim, "--watch", "-o", "wide", "--kubeconfig", as.kubeconfig(t))
		go func() { code <- cli.Execute(ctx, cli.NewRootCommand(), args, strings.NewReader(""), out, io.Discard) }()
		return out, code
	}
	sees := func(out *traceLog, texts ...string) {
		t.Helper()
		eventually(t, func() error { return traceLacks(out.String(), texts...) })
	}
	ends := func(code chan int) {
		t.Helper()
		eventually(t, func() error {
			if len(code) == 0 {
				return errors.New("the watch goes on")
			}
			return nil
		})
		if got := <-code; got != 0 {
			t.Errorf("exit code %d", got)
		}
	}
	admin, adminCode := watch(t.Context(), f)
	limited, limitedCode := watch(ctx, tenant)
	sees(admin, "there is no Composition")
	sees(limited, "there is no Composition")

	// The tree gains a kind that did not exist when the watch began.
	f.put(partCRD)
	f.served(t, f.own("Part", ""))
	f.compose("", "", inResources(tracePart))
	part := f.child(f.compositeOf(claim), "db")
	sees(admin, "Root cause: "+part.String())
	f.markReady(part)
	sees(admin, claim.String()+" is ready")
	sees(limited, claim.String()+" is ready")
	// This change reaches no other object.
	f.patch(t, part, `metadata: {annotations: {crossplane.io/external-name: db-17}}`)
	sees(admin, "external-name=db-17")

	interrupt()
	ends(limitedCode)
	f.delete(t, claim)
	ends(adminCode)
	frames := strings.Split(admin.String(), "\n---\n")
	for i, frame := range frames {
		if i > 0 && frame == frames[i-1] || strings.Contains(frame, "\x1b") {
			t.Errorf("repeated or redrawn:\n%s", frame)
		}
	}
	must(t, traceLacks(frames[len(frames)-1], claim.String()+" was deleted"))
}
