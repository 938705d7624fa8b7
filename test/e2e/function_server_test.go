package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/crossplane/function-sdk-go"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	fnv1beta1 "github.com/crossplane/function-sdk-go/proto/v1beta1"
	sdkresource "github.com/crossplane/function-sdk-go/resource"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// An fnCall is one call, as a test's function sees it.
type fnCall struct {
	ctx context.Context
	req *fnv1.RunFunctionRequest
	rsp *fnv1.RunFunctionResponse
}

func (c fnCall) spec(name string) string {
	return object.String(c.req.GetObserved().GetComposite().GetResource().AsMap(), "spec", name)
}

// desire adds a ready resource, given in JSON.
func (c fnCall) desire(name, text string) {
	if c.rsp.Desired.Resources == nil {
		c.rsp.Desired.Resources = map[string]*fnv1.Resource{}
	}
	c.rsp.Desired.Resources[name] = &fnv1.Resource{
		Resource: sdkresource.MustStructJSON(text), Ready: fnv1.Ready_READY_TRUE,
	}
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
func (s *fnServer) start(t *testing.T, secret *Object) *fnServer {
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
	server := grpc.NewServer(grpc.Creds(options.Credentials),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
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

func secretBytes(t *testing.T, secret *Object, key string) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(object.String(secret.Object, "data", key))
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
