package console

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	// DefaultPort is tried first, so that a page has one address for everyone who runs a console.
	DefaultPort = "8420"
	// requestTimeout bounds the work for one page.
	requestTimeout = time.Minute
)

// Options configure a console.
type Options struct {
	// Config has the credentials with which everything is read and changed.
	Config *rest.Config
	// Namespace is the one that is shown first.
	Namespace string
	// Port is a port on loopback, or 0 for DefaultPort or, if that is taken, a free one.
	Port uint16
}

// A Server is a console that has its port.
type Server struct {
	config    *rest.Config
	namespace string
	kube      *kube.Client

	listener net.Listener
	port     string
	// token and secretPath are new at each start. The link has the token, and leads to the path.
	token, secretPath string
	pages             pages

	reviews    memo[permission, bool]
	user       memo[struct{}, string]
	namespaces memo[struct{}, []string]
	fleets     fleetWatches
}

// Listen takes the port. It makes no request to the cluster.
func Listen(o Options) (*Server, error) {
	s := &Server{config: o.Config, namespace: o.Namespace, token: rand.Text(), secretPath: "/-/" + rand.Text()}
	var err error
	if s.kube, err = kube.New(o.Config); err != nil {
		return nil, err
	}
	if s.pages, err = parsePages(); err != nil {
		return nil, err
	}
	ports := []string{strconv.Itoa(int(o.Port))}
	if o.Port == 0 {
		ports = []string{DefaultPort, "0"}
	}
	for _, port := range ports {
		if s.listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			break
		}
	}
	if err != nil {
		return nil, errors.Wrap(err, "the console cannot have its port")
	}
	_, s.port, err = net.SplitHostPort(s.listener.Addr().String())
	return s, err
}

// Link returns the address with the token. Whoever has it can act as the user.
func (s *Server) Link() string {
	return "http://" + s.listener.Addr().String() + "/?" + tokenParameter + "=" + s.token
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.guard(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return errors.Wrap(err, "the console failed")
	}
	return nil
}
