package rig

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

var silent = log.New(io.Discard, "", 0)

// A Proxy stands between one client and the API server. It records every
// request, and passes it on faithfully until it is told otherwise.
type Proxy struct {
	server    *httptest.Server
	target    *url.URL
	transport http.RoundTripper
	// token keeps the machine's other users from borrowing the proxy's identity.
	token string

	mu        sync.Mutex
	requests  []Request
	watches   map[*watch]struct{}
	pending   []Fault
	downUntil time.Time
	hits      map[FaultType]int
}

// NewProxy listens on loopback, and forwards with the credentials of upstream.
func NewProxy(upstream *rest.Config) (*Proxy, error) {
	p := &Proxy{token: rand.Text(), watches: map[*watch]struct{}{}, hits: map[FaultType]int{}}
	var err error
	if p.target, err = url.Parse(upstream.Host); err != nil {
		return nil, errors.Wrap(err, "cannot parse the API server's address")
	}
	if p.transport, err = rest.TransportFor(upstream); err != nil {
		return nil, errors.Wrap(err, "cannot connect to the API server")
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, silent
	p.server.StartTLS()
	return p, nil
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// WriteKubeconfig writes a kubeconfig that leads to the proxy.
func (p *Proxy) WriteKubeconfig(path, namespace string) error {
	const name = "proxy"
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return errors.Wrap(clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: p.server.URL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path), "cannot write the proxy's kubeconfig")
}

// Requests returns the requests that arrived at or after a time, in order.
func (p *Proxy) Requests(since time.Time) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	from, _ := slices.BinarySearchFunc(p.requests, since, func(r Request, t time.Time) int { return r.At.Compare(t) })
	return slices.Clone(p.requests[from:])
}

func (p *Proxy) record(r Request) (index int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.At = time.Now()
	p.requests = append(p.requests, r)
	return len(p.requests) - 1
}

func (p *Proxy) answered(index, status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[index].Status, p.requests[index].Answered = status, time.Now()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+p.token {
		http.Error(w, "use the proxy's kubeconfig", http.StatusUnauthorized)
		return
	}
	req, err := parseRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	index := p.record(req)
	if !p.admit(w, r, req) {
		return
	}

	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	forward := httputil.ReverseProxy{
		Transport: p.transport,
		ErrorLog:  silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(p.target)
			r.Out.Header.Del("Authorization")
		},
		ModifyResponse: func(reply *http.Response) error {
			req.Status = reply.StatusCode
			p.answered(index, req.Status)
			if req.IsWatch() && req.Succeeded() {
				reply.Body = p.follow(ctx, cut, reply.Body)
			}
			return p.deliver(ctx, req)
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}
	forward.ServeHTTP(w, r.WithContext(ctx))
}

// hangUp ends the request that is being served, with no answer.
func hangUp() { panic(http.ErrAbortHandler) }
