package e2e

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/crossplane/function-sdk-go"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	fnv1beta1 "github.com/crossplane/function-sdk-go/proto/v1beta1"
	sdkresource "github.com/crossplane/function-sdk-go/resource"
	"github.com/crossplane/function-sdk-go/response"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/compose/remote"
	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/resource"
)

// An fnCall is one call, as a test's function sees it.
type fnCall struct {
	ctx context.Context
	req *fnv1.RunFunctionRequest
	rsp *fnv1.RunFunctionResponse
}

func (c fnCall) spec(name string) string {
	return resource.String(c.req.GetObserved().GetComposite().GetResource().AsMap(), "spec", name)
}

// desire adds a ready resource, given in JSON.
func (c fnCall) desire(name, text string) {
	if c.rsp.Desired.Resources == nil {
		c.rsp.Desired.Resources = map[string]*fnv1.Resource{}
	}
	c.rsp.Desired.Resources[name] = &fnv1.Resource{Resource: sdkresource.MustStructJSON(text), Ready: fnv1.Ready_READY_TRUE}
}

// note desires the ConfigMap "note", which holds one value.
func (c fnCall) note(namespace, value string) {
	c.desire("note", fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q}, "data": {"value": %q}}`, namespace, value))
}

// An fnServer is a function built on the SDK, listening on loopback.
type fnServer struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	run      func(fnCall)
	betaOnly bool

	address          string
	stop             func()
	calls, unhandled atomic.Int64
}

func (s *fnServer) RunFunction(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	s.calls.Add(1)
	rsp := response.To(req, time.Hour)
	s.run(fnCall{ctx, req, rsp})
	return rsp, nil
}

// start serves plain text, or mutual TLS with the keys of a Secret.
func (s *fnServer) start(t *testing.T, secret *object) *fnServer {
	t.Helper()
	security, options := sdk.Insecure(true), &sdk.ServeOptions{}
	if secret != nil {
		dir := t.TempDir()
		for _, key := range []string{"tls.crt", "tls.key", "ca.crt"} {
			must(t, os.WriteFile(filepath.Join(dir, key), secretBytes(t, secret, key), 0o600))
		}
		security = sdk.MTLSCertificates(dir)
	}
	must(t, security(options))
	server := grpc.NewServer(grpc.Creds(options.Credentials), grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		s.unhandled.Add(1)
		return status.Error(codes.Unimplemented, "unknown service")
	}))
	fnv1beta1.RegisterFunctionRunnerServiceServer(server, sdk.ServeBeta(s))
	if !s.betaOnly {
		fnv1.RegisterFunctionRunnerServiceServer(server, s)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	s.address, s.stop = listener.Addr().String(), server.Stop
	t.Cleanup(server.Stop)
	return s
}

func secretBytes(t *testing.T, secret *object, key string) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(resource.String(secret.Object, "data", key))
	must(t, err)
	return data
}

// putFunction applies the Function named after the namespace.
func (f *fixture) putFunction(pkg, annotations string, spec ...string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: NS, annotations: {` + annotations + `}},
  spec: {package: "example.org/` + pkg + `", ` + strings.Join(spec, ", ") + `}}`)
}

// serveFunction starts a server, and points the fixture's Function at it.
func (f *fixture) serveFunction(s *fnServer) ref {
	f.t.Helper()
	return f.putFunction("team/own:v1", `tenon.dev/endpoint: "`+s.start(f.t, nil).address+`"`)
}

const ownStep = "pipeline:\n- step: own\n  functionRef: {name: NS}\n"

func TestFunctionInMixedPipeline(t *testing.T) {
	t.Parallel()
	for name, betaOnly := range map[string]bool{"v1": false, "v1beta1": true} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			server := &fnServer{betaOnly: betaOnly, run: func(c fnCall) {
				first := c.req.GetDesired().GetResources()["first"].GetResource().AsMap()
				c.note(f.ns, resource.String(first, "data", "a")+"-"+resource.String(c.req.GetInput().AsMap(), "word")+"-"+c.spec("size"))
				c.desire("part", f.expand(`{"apiVersion": "GROUP/v1", "kind": "Part", "spec": {"writeConnectionSecretToRef": {"namespace": "NS", "name": "part"}}}`))
				c.rsp.Desired.Composite = &fnv1.Resource{
					Resource:          sdkresource.MustStructJSON(`{"status": {"port": 5432}}`),
					ConnectionDetails: c.req.GetObserved().GetResources()["part"].GetConnectionDetails(),
				}
				c.rsp.Context = sdkresource.MustStructJSON(`{"apiextensions.crossplane.io/environment": {"bytes": 20000000}}`)
				response.ConditionTrue(c.rsp, "Backed", "Nightly").TargetCompositeAndClaim()
				response.ConditionTrue(c.rsp, "Private", "Quiet")
				response.Normal(c.rsp, "all is well")
				response.Warning(c.rsp, errors.New("size is deprecated")).TargetCompositeAndClaim()
			}}
			f.put(partCRD)
			f.define()
			f.await(t, f.serveFunction(server), condition("Installed", "True"), condition("Healthy", "True"), field("status.runtime", "Endpoint"))
			f.compose("", "", inPipeline(configMap("first", "a: built"))+`
- step: own
  functionRef: {name: NS}
  input: {apiVersion: example.org/v1, kind: Input, word: given}
- step: last
  functionRef: {name: function-patch-and-transform}
  input:
    apiVersion: pt.fn.crossplane.io/v1beta1
    kind: Resources
    resources:
`+indent(configMap("last", "", `{type: FromEnvironmentFieldPath, fromFieldPath: bytes, toFieldPath: data.bytes, transforms: [{type: string, string: {type: Format, fmt: "%d"}}]}`), 4))
			claim := f.claim("a", "size: small, writeConnectionSecretToRef: {name: conn}")
			f.await(t, claim, ready, field("status.port", int64(5432)), condition("Backed", "True", "Nightly"), condition("Private", ""), condition("CompositeSynced", "True", "size is deprecated"))
			xr := f.compositeOf(claim)
			f.expect(t, xr, condition("Private", "True"))
			f.awaitEvent(t, xr, "ComposeResources", "all is well")
			f.expect(t, f.child(xr, "note"), field("data.value", "built-given-small"))
			f.expect(t, f.child(xr, "last"), field("data.bytes", "20000000"))

			f.put(`{apiVersion: v1, kind: Secret, metadata: {name: part, namespace: NS}, stringData: {password: opensesame}}`)
			f.await(t, f.core("Secret", "conn"), secretData(map[string]string{"password": "opensesame"}))
			f.expectRest(xr)

			// This wakes the composite, and changes nothing that it is sent.
			calls := server.calls.Load()
			f.compose("-other", "", inResources(configMap("x", "")))
			settle(t, f.recordOwn())
			if got := server.calls.Load(); got != calls {
				t.Errorf("the same request was sent %d more times", got-calls)
			}
			if got := server.unhandled.Load(); got > 1 {
				t.Errorf("v1 was tried %d times", got)
			}
		})
	}
}

func TestFunctionRequirementsAreWatched(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	f.define()
	f.serveFunction(&fnServer{run: func(c fnCall) {
		c.rsp.Requirements = &fnv1.Requirements{
			Resources: map[string]*fnv1.ResourceSelector{"asked": {ApiVersion: "v1", Kind: "ConfigMap", Namespace: ptr.To(f.ns), Match: &fnv1.ResourceSelector_MatchName{MatchName: "asked"}}},
			Schemas:   map[string]*fnv1.SchemaSelector{"core": {ApiVersion: "v1", Kind: "ConfigMap"}, "absent": {ApiVersion: "v1", Kind: "Nothing"}},
		}
		var seen []string
		for _, name := range []string{"asked", "listed"} {
			for _, item := range c.req.GetRequiredResources()[name].GetItems() {
				seen = append(seen, resource.String(item.GetResource().AsMap(), "data", "v"))
			}
		}
		for name, property := range map[string]string{"core": "binaryData", "custom": "metadata", "absent": "metadata"} {
			if resource.Map(c.req.GetRequiredSchemas()[name].GetOpenapiV3().AsMap(), "properties", property) != nil {
				seen = append(seen, name)
			}
		}
		slices.Sort(seen)
		c.note(f.ns, strings.Join(seen, " "))
	}})
	f.compose("", "", ownStep+`
  requirements:
    requiredResources: [{requirementName: listed, apiVersion: v1, kind: ConfigMap, namespace: NS, matchLabels: {listed: "yes"}}]
    requiredSchemas: [{requirementName: custom, apiVersion: GROUP/v1, kind: Part}]`)
	xr := f.compositeOf(f.claim("a", ""))
	note := f.child(xr, "note")
	f.await(t, note, field("data.value", "core custom"))
	asked := f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: asked, namespace: NS}, data: {v: "1"}}`)
	f.await(t, note, field("data.value", "1 core custom"))
	f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: NS, labels: {listed: "yes"}}, data: {v: "2"}}`)
	f.await(t, note, field("data.value", "1 2 core custom"))
	f.delete(t, asked)
	f.await(t, note, field("data.value", "2 core custom"))
	f.expectRest(xr)
}

func TestFunctionIsCalledAgainAfterItsTTL(t *testing.T) {
	f := isolate(t)
	var outside atomic.Int64
	f.define()
	f.serveFunction(&fnServer{run: func(c fnCall) {
		c.rsp.Meta = response.To(c.req, time.Second).GetMeta()
		c.note(f.ns, fmt.Sprint(outside.Load()))
	}})
	f.compose("", "", ownStep)
	xr := f.compositeOf(f.claim("a", ""))
	f.await(t, xr, ready)
	f.expectRest(xr)
	outside.Store(1)
	f.await(t, f.child(xr, "note"), field("data.value", "1"))
}

func TestFunctionCredentials(t *testing.T) {
	f := isolate(t)
	f.put(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-keys}}`)
	f.put(strings.NewReplacer("crossplane.io/v1", "crossplane.io/v2", "claimNames: {kind: Widget, plural: widgets}", "scope: Namespaced").Replace(widgetXRD))
	f.serveFunction(&fnServer{run: func(c fnCall) {
		switch token := c.req.GetCredentials()["cloud"].GetCredentialData().GetData()["token"]; {
		case string(token) != "the-right-token":
			response.Fatal(c.rsp, errors.Errorf("token %s is refused", token))
		case c.spec("peek") != "":
			c.rsp.Requirements = &fnv1.Requirements{Resources: map[string]*fnv1.ResourceSelector{"all": {ApiVersion: "v1", Kind: "Secret", Namespace: ptr.To(f.ns + "-keys")}}}
		default:
			c.note(f.ns, "accepted")
		}
	}})
	f.compose("", "", ownStep+"  credentials: [{name: cloud, source: Secret, secretRef: {namespace: NS-keys, name: cloud}}]")
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: a, namespace: NS}, spec: {}}`)
	f.await(t, xr, condition("Synced", "False", `credential "cloud"`, "does not exist"))

	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: NS-keys}, stringData: {token: %s}}`
	f.put(fmt.Sprintf(secret, "the-wrong-token"))
	f.await(t, xr, condition("Synced", "False", "token [redacted] is refused"))
	f.put(fmt.Sprintf(secret, "the-right-token"))
	f.await(t, xr, ready)

	f.patch(t, xr, `spec: {peek: "yes"}`)
	f.await(t, xr, condition("Synced", "False", "cannot read Secret in namespace "+f.ns+"-keys"))
}

func TestFunctionFailurePrunesNothing(t *testing.T) {
	f := isolate(t)
	server := &fnServer{run: func(c fnCall) {
		if c.spec("size") == "absurd" {
			response.Fatal(c.rsp, errors.New("no such size"))
			response.ConditionFalse(c.rsp, "Sized", "Absurd").TargetCompositeAndClaim()
			return
		}
		c.note(f.ns, c.spec("size"))
		response.ConditionTrue(c.rsp, "Backed", "Nightly")
		response.Normal(c.rsp, "sized "+c.spec("size")).TargetCompositeAndClaim()
	}}
	f.define()
	f.serveFunction(server)
	f.compose("", "", ownStep)
	claim := f.claim("a", "size: small")
	f.await(t, claim, ready)
	xr := f.compositeOf(claim)
	note := f.expect(t, f.child(xr, "note"))

	f.claim("a", "size: absurd")
	f.await(t, claim, condition("CompositeSynced", "False", `step "own"`, "no such size"))
	f.expect(t, xr, condition("Backed", "Unknown", "FatalError"))
	f.expect(t, claim, condition("Sized", "False", "Absurd"))
	f.awaitEvent(t, claim, "ComposeResources", "sized small")

	server.stop()
	f.claim("a", "size: large")
	f.await(t, claim, condition("CompositeSynced", "False", `function "`+f.ns+`" is unavailable`, "--insecure"))
	f.expectRest(xr)
	f.expect(t, refTo(note), untouched(note))

	f.serveFunction(server)
	f.await(t, refTo(note), sameAs(note), field("data.value", "large"))
	f.await(t, claim, ready, condition("Sized", ""))
}

func TestFunctionThatHangsDelaysOnlyItsOwn(t *testing.T) {
	f := isolate(t)
	var hanging atomic.Int64
	f.define()
	fn := f.serveFunction(&fnServer{run: func(c fnCall) {
		hanging.Add(1)
		defer hanging.Add(-1)
		<-c.ctx.Done()
	}})
	f.patch(t, fn, `metadata: {annotations: {tenon.dev/timeout: 90s}}`)
	f.compose("-slow", "", ownStep)
	f.compose("-quick", "", inResources(configMap("x", "")))
	var slow ref
	for i := range remote.MaxConcurrentCalls + 4 {
		slow = f.put(fmt.Sprintf(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: slow%d}, spec: {compositionRef: {name: NS-slow}}}`, i))
	}
	full := func() error {
		if n := hanging.Load(); n != remote.MaxConcurrentCalls {
			return errors.Errorf("%d calls are in progress", n)
		}
		return nil
	}
	eventually(t, full)
	f.await(t, f.claim("quick", "compositionRef: {name: NS-quick}"), ready)
	must(t, full())
	f.expect(t, slow, condition("Synced", ""))

	f.patch(t, fn, `metadata: {annotations: {tenon.dev/timeout: 100ms}}`)
	f.await(t, slow, condition("Synced", "False", "did not answer in time", "tenon.dev/timeout"))
	f.delete(t, fn)
}

func TestFunctionChangesReachCompositions(t *testing.T) {
	f := isolate(t)
	f.define()
	comp := f.compose("", "", strings.Replace(inPipeline(configMap("note", "value: built-in")), "function-patch-and-transform", "NS", 1))
	f.await(t, comp, condition("Valid", "False", "no Function has this name"))
	claim := f.claim("a", "")
	f.await(t, claim, condition("Ready", "False", "no Function has this name"))

	const builtin = "crossplane-contrib/function-patch-and-transform:v0.9.0"
	fn := f.put(`{apiVersion: pkg.crossplane.io/v1beta1, kind: Function, metadata: {name: NS}, spec: {package: "example.org/` + builtin + `"}}`)
	f.await(t, fn, condition("Installed", "True"), condition("Healthy", "True"), field("status.runtime", "InProcess"))
	f.await(t, comp, condition("Valid", "True"))
	note := f.await(t, f.child(f.compositeOf(claim), "note"), field("data.value", "built-in"))

	f.putFunction(builtin, "tenon.dev/runtime: image")
	f.await(t, fn, condition("Installed", "True"), condition("Healthy", "False", "tenon up", "tenon.dev/endpoint"))
	f.await(t, claim, condition("CompositeSynced", "False", "tenon.dev/endpoint"))
	deployment := f.expect(t, runtimeRef("Deployment", function.DefaultNamespace, "tenon-fn-"+f.ns))

	f.putFunction(builtin, "tenon.dev/endpoint: nowhere")
	f.await(t, fn, condition("Healthy", "False", "set it to host:port"))
	server := (&fnServer{run: func(c fnCall) { c.note(f.ns, "remote") }}).start(t, nil)
	f.putFunction(builtin, `tenon.dev/endpoint: "`+server.address+`"`)
	f.await(t, refTo(note), sameAs(note), field("data.value", "remote"))
	f.awaitGone(t, refTo(deployment), runtimeRef("Service", function.DefaultNamespace, "tenon-fn-"+f.ns), runtimeRef("Secret", function.DefaultNamespace, "tenon-fn-"+f.ns))

	f.delete(t, fn)
	f.await(t, comp, condition("Valid", "False"))
	f.await(t, claim, condition("CompositeSynced", "False", "no Function has this name"))
	f.expect(t, refTo(note), sameAs(note))
}

func runtimeRef(kind, namespace, name string) ref {
	if kind == "Deployment" {
		return ref{APIVersion: "apps/v1", Kind: kind, Namespace: namespace, Name: name}
	}
	return ref{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name}
}

// A podNetwork stands in for a cluster's nodes and DNS. Its engine reaches the
// test's own servers by their Services' names, and nothing else.
type podNetwork struct {
	*fixture
	pods  sync.Map // Of *fnServer, by address.
	dials atomic.Int64
}

func newPodNetwork(t *testing.T) *podNetwork {
	t.Helper()
	t.Parallel()
	return &podNetwork{fixture: newIdleCluster(t).fixture(t)}
}

func (n *podNetwork) dial(ctx context.Context, address string) (net.Conn, error) {
	n.dials.Add(1)
	pod, ok := n.pods.Load(address)
	if !ok {
		return nil, errors.New("no such host")
	}
	return (&net.Dialer{}).DialContext(ctx, "tcp", pod.(*fnServer).address)
}

// runPod replaces the server at an address with one that notes the given word.
func (n *podNetwork) runPod(address string, secret *object, word string) {
	n.t.Helper()
	server := (&fnServer{run: func(c fnCall) { c.note(n.ns, word+"-"+c.spec("size")) }}).start(n.t, secret)
	if old, ok := n.pods.Swap(address, server); ok {
		old.(*fnServer).stop()
	}
}

func (n *podNetwork) restart() {
	n.t.Helper()
	n.stopEngine()
	cfg := rest.CopyConfig(n.engineConfig)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{n.cluster, next} })
	ctx, cancel := context.WithCancel(context.Background())
	started, done := make(chan struct{}), make(chan error, 1)
	n.stopEngine = sync.OnceFunc(func() { cancel(); <-done })
	go func() {
		defer close(done)
		done <- controller.Run(ctx, cfg, controller.Options{
			Logger: logr.Discard(), Started: func() { close(started) }, Functions: function.Options{Namespace: "functions", Dial: n.dial},
		})
	}()
	select {
	case <-started:
	case err := <-done:
		n.t.Fatal(err)
	}
}

func (n *podNetwork) expectQuietRestart() {
	n.t.Helper()
	settle(n.t, n.record())
	requests := n.record()
	n.restart()
	settle(n.t, requests)
	if got := requests(); len(got) > 0 {
		n.t.Errorf("a restart caused requests: %v", got)
	}
}

// expectCall checks that a change of the claim is rendered by the given pod.
func (n *podNetwork) expectCall(word, size string) {
	n.t.Helper()
	claim := n.claim("a", "size: "+size)
	n.await(n.t, n.child(n.compositeOf(claim), "note"), field("data.value", word+"-"+size))
	n.await(n.t, claim, ready)
}

func (n *podNetwork) markAvailable(deployment ref) {
	n.t.Helper()
	n.patch(n.t, deployment, `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}`, "status")
}

// packageCRD stands in for one of Crossplane's kinds.
func (n *podNetwork) packageCRD(kind, version string) {
	n.t.Helper()
	n.put(strings.NewReplacer("parts", strings.ToLower(kind)+"s", "Part", kind, "GROUP", "pkg.crossplane.io", "name: v1", "name: "+version).Replace(partCRD))
}

// plantKeys writes a certificate as Crossplane would, signed by ca or else by itself.
func (n *podNetwork) plantKeys(at ref, ca *object, host string, lifetime time.Duration) *object {
	n.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(n.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Crossplane"}, DNSNames: []string{host}, BasicConstraintsValid: true,
		NotBefore: time.Now(), NotAfter: time.Now().Add(lifetime), IsCA: ca == nil,
	}
	signer, data := tls.Certificate{Leaf: template, PrivateKey: key}, map[string][]byte{}
	if ca != nil {
		data["ca.crt"] = secretBytes(n.t, ca, "tls.crt")
		signer, err = tls.X509KeyPair(data["ca.crt"], secretBytes(n.t, ca, "tls.key"))
		must(n.t, err)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(n.t, err)
	data["tls.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	data["tls.key"] = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	planted, err := n.tryApply(n.t, parse(n.t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, data: %s}`, at.Namespace, at.Name, toJSON(n.t, data)))[0])
	must(n.t, err)
	return planted
}

// lasting checks that a Secret's certificate has months left.
func lasting(t *testing.T) check {
	t.Helper()
	return func(o *object) error {
		pair, err := tls.X509KeyPair(secretBytes(t, o, "tls.crt"), secretBytes(t, o, "tls.key"))
		if err == nil && time.Until(pair.Leaf.NotAfter) < 300*24*time.Hour {
			err = errors.Errorf("its certificate expires at %s", pair.Leaf.NotAfter)
		}
		return err
	}
}

// rolledFor checks that a Deployment's pods are those of the Secret's certificate.
func rolledFor(secret *object) check {
	return field("spec.template.metadata.annotations[tenon.dev/certificate]", resource.Annotation(secret.Object, "tenon.dev/certificate"))
}

func TestFunctionDeployment(t *testing.T) {
	n := newPodNetwork(t)
	n.restart()
	name, container := "tenon-fn-"+n.ns, "spec.template.spec.containers[0]."
	deployment, secret, address := runtimeRef("Deployment", "functions", name), runtimeRef("Secret", "functions", name), name+".functions.svc:9443"

	n.await(t, n.putFunction("upbound/function-patch-and-transform:v1", ""), condition("Healthy", "True"))
	n.mu.Lock()
	early := slices.DeleteFunc(slices.Clone(n.log), func(r request) bool { return r.Namespace != "functions" })
	n.mu.Unlock()
	if len(early) > 0 {
		t.Errorf("requests before any function needed pods: %v", early)
	}

	fn := n.putFunction("team/own:v1", "", "packagePullPolicy: Always", "packagePullSecrets: [{name: pull}]", "runtimeConfigRef: {name: big}")
	n.await(t, fn, condition("Installed", "True", "no kind DeploymentRuntimeConfig"), condition("Healthy", "False"), field("status.runtime", "Deployment"))
	n.expect(t, runtimeRef("Service", "functions", name), field("spec.clusterIP", "None"))
	n.expect(t, deployment, field(container+"image", "example.org/team/own:v1"), field(container+"imagePullPolicy", "Always"),
		field("spec.template.spec.imagePullSecrets[0].name", "pull"), field("spec.template.spec.securityContext.runAsNonRoot", true))
	n.define()
	n.compose("", "", ownStep)
	n.await(t, n.claim("a", "size: small"), condition("Ready", "False", "Deployment functions/"+name))
	if n.dials.Load() > 0 {
		t.Error("an unavailable Deployment was dialled")
	}
	n.runPod(address, n.expect(t, secret), "first")
	n.markAvailable(deployment)
	n.await(t, fn, condition("Healthy", "True"))
	n.expectCall("first", "small")

	n.packageCRD("DeploymentRuntimeConfig", "v1beta1")
	n.await(t, fn, condition("Installed", "False", `"big", which does not exist`), condition("Healthy", "True"))
	n.put(`
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata: {name: big}
spec:
  serviceAccountTemplate: {metadata: {name: cloud, annotations: {role: reader}}}
  deploymentTemplate:
    spec:
      replicas: 2
      selector: {}
      template:
        spec:
          containers:
          - name: package-runtime
            args: [--debug]
            resources: {limits: {cpu: 0.5}}
            ports: [{name: debug, containerPort: 6060}]
            env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]`)
	n.await(t, deployment, field("spec.replicas", int64(2)), field(container+"args[0]", "--debug"), field("spec.template.spec.serviceAccountName", "cloud"))
	n.expect(t, runtimeRef("ServiceAccount", "functions", "cloud"), field("metadata.annotations.role", "reader"))
	n.patch(t, deployment, `spec: {replicas: 5}`)
	n.await(t, deployment, field("spec.replicas", int64(2)))
	n.expectQuietRestart()

	// The client's falls due in a few seconds, with no event to say so.
	ca, client := n.expect(t, runtimeRef("Secret", "functions", "tenon-function-ca")), runtimeRef("Secret", "functions", "tenon-function-client")
	before := n.expect(t, secret)
	n.plantKeys(client, ca, "tenon", 6*time.Second)
	n.await(t, client, lasting(t))
	n.expect(t, deployment, rolledFor(before))
	n.plantKeys(secret, ca, "expiring", 6*time.Second)
	renewed := n.await(t, secret, lasting(t))
	n.await(t, deployment, rolledFor(renewed))
	if rolledFor(before)(n.expect(t, deployment)) == nil {
		t.Error("the pods were not rolled")
	}
	n.runPod(address, renewed, "second")
	n.expectCall("second", "large")

	// A server with the right name and another authority is not trusted.
	stranger := n.plantKeys(n.core("Secret", "stranger-ca"), nil, "ca", time.Hour)
	n.runPod(address, n.plantKeys(n.core("Secret", "stranger"), stranger, name+".functions.svc", time.Hour), "stranger")
	n.await(t, n.claim("a", "size: medium"), condition("CompositeSynced", "False", "is unavailable"))

	n.putFunction("team/own:v1", `tenon.dev/endpoint: "own.example.test:9443"`)
	n.awaitGone(t, deployment)
	n.runPod("own.example.test:9443", n.expect(t, secret), "outside")
	n.expectCall("outside", "small")

	n.delete(t, fn)
	n.awaitGone(t, secret)
}

// inherit leaves what Crossplane would for the fixture's Function.
func (n *podNetwork) inherit() (fn, revision, deployment, secret ref) {
	n.t.Helper()
	n.restart() // For the Function kind.
	n.stopEngine()
	n.packageCRD("FunctionRevision", "v1")
	n.packageCRD("Lock", "v1beta1")
	n.put(`{apiVersion: pkg.crossplane.io/v1beta1, kind: Lock, metadata: {name: lock}, packages: [{name: NS-abc}, {name: provider-abc}]}`)
	fn = n.putFunction("team/own:v1", "")
	revision = n.put(`
apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata:
  name: NS-abc
  labels: {pkg.crossplane.io/package: NS}
  finalizers: [revision.pkg.crossplane.io]
  ownerReferences: [` + toJSON(n.t, resource.ControllerRef(n.expect(n.t, fn))) + `]
spec: {desiredState: Active, revision: 1, image: "example.org/team/own:v1", tlsServerSecretName: NS-tls-server}`)
	n.patch(n.t, revision, n.expand(`status: {endpoint: "dns:///own.NS:9443"}`), "status")
	deployment = n.put(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: NS-abc, namespace: NS}
spec:
  selector: {matchLabels: {pkg.crossplane.io/revision: NS-abc}}
  template:
    metadata: {labels: {pkg.crossplane.io/revision: NS-abc}}
    spec: {containers: [{name: package-runtime, image: "example.org/team/own:v1"}]}`)
	n.markAvailable(deployment)
	secret = n.core("Secret", n.ns+"-tls-server")
	n.plantCrossplaneKeys(secret, 3650*24*time.Hour)
	n.runPod("own."+n.ns+":9443", n.expect(n.t, secret), "old")
	return fn, revision, deployment, secret
}

func (n *podNetwork) plantCrossplaneKeys(server ref, lifetime time.Duration) {
	n.t.Helper()
	ca := n.plantKeys(n.core("Secret", "crossplane-root-ca"), nil, "crossplane-root-ca", lifetime)
	n.plantKeys(n.core("Secret", "crossplane-tls-client"), ca, "crossplane."+n.ns, lifetime)
	n.plantKeys(server, ca, "own."+n.ns, lifetime)
}

func TestFunctionInheritedFromCrossplane(t *testing.T) {
	n := newPodNetwork(t)
	fn, revision, deployment, secret := n.inherit()
	found, keys := n.expect(t, deployment), n.expect(t, secret)
	n.restart()
	n.define()
	n.compose("", "", ownStep)
	n.await(t, fn, condition("Healthy", "True"), field("status.runtime", "Crossplane"))
	n.expectCall("old", "small")
	n.expectQuietRestart()
	n.expect(t, deployment, untouched(found))
	n.expect(t, secret, untouched(keys))

	n.stopEngine()
	n.plantCrossplaneKeys(secret, 9*time.Second)
	caKey := resource.String(n.expect(t, n.core("Secret", "crossplane-root-ca")).Object, "data", "tls.key")
	n.restart()
	ca := n.await(t, n.core("Secret", "crossplane-root-ca"), lasting(t), field("data[tls.key]", caKey))
	current := field("data[ca.crt]", resource.String(ca.Object, "data", "tls.crt"))
	n.await(t, n.core("Secret", "crossplane-tls-client"), lasting(t), current)
	keys = n.await(t, secret, lasting(t), current)
	n.await(t, deployment, sameAs(found), rolledFor(keys))
	n.runPod("own."+n.ns+":9443", keys, "renewed")
	n.expectCall("renewed", "medium")

	name := "tenon-fn-" + n.ns
	n.putFunction("team/own:v2", "")
	n.await(t, fn, condition("Healthy", "False", "spec.package has changed"))
	n.expectCall("renewed", "large")
	n.runPod(name+".functions.svc:9443", n.expect(t, runtimeRef("Secret", "functions", name)), "new")
	n.markAvailable(runtimeRef("Deployment", "functions", name))
	n.expectCall("new", "large")
	n.awaitGone(t, deployment)
	n.await(t, revision, field("spec.desiredState", "Inactive"))
	n.await(t, fn, condition("Healthy", "True"), field("status.runtime", "Deployment"))

	n.delete(t, fn)
	n.awaitGone(t, revision, runtimeRef("Deployment", "functions", name))
	n.expect(t, ref{APIVersion: "pkg.crossplane.io/v1beta1", Kind: "Lock", Name: "lock"}, field("packages", value(t, "[{name: provider-abc}]")))
}
