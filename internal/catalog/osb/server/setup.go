// Package server serves XRDs to other platforms as an Open Service Broker: an XRD is a service, its
// classes or Compositions are plans, and a claim is an instance.
//
// The server keeps no state in memory. The claim records the instance and its bindings, and is read
// from the API server for each request, so any replica can answer any request.
package server

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = 20 * time.Second
	// workTimeout leaves time to answer within the minute that platforms wait.
	workTimeout  = 45 * time.Second
	writeTimeout = 55 * time.Second
	idleTimeout  = 2 * time.Minute
	drainTimeout = 3 * time.Second
)

// A server answers the broker API. It runs in the manager.
type server struct {
	options Options
	log     logr.Logger
	// cache holds XRDs, CRDs and Compositions, which are shared: do not change them.
	cache client.Reader
	api   dynamic.Interface

	clock     clock.PassiveClock
	telemetry *telemetry.Recorder

	listener    net.Listener
	credentials *watchedSecret[credentials]
	// certificate is nil without TLS.
	certificate *watchedSecret[tls.Certificate]
}

// Setup adds the listener to the manager.
func Setup(ctx context.Context, mgr ctrl.Manager, watches *cache.Manager, o Options) error {
	if err := o.Validate(); err != nil || !o.Enabled() {
		return err
	}
	api, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return errors.Wrap(err, "cannot create the broker's client")
	}
	srv := &server{
		options: o, log: mgr.GetLogger().WithName("broker"), cache: mgr.GetCache(), api: api,
		clock: watches.Clock, telemetry: watches.Telemetry,
	}
	if srv.listener, err = o.listen(); err != nil {
		return err
	}
	// The manager may never start. If it does, the server closes the listener first.
	context.AfterFunc(ctx, func() { _ = srv.listener.Close() })

	url := "http://" + srv.listener.Addr().String()
	srv.credentials = watchSecret(ctx, watches, srv.log, keyOf(o.Secret), parseCredentials)
	if o.TLSSecret != "" {
		url = "https://" + srv.listener.Addr().String()
		srv.certificate = watchSecret(ctx, watches, srv.log, keyOf(o.TLSSecret), parseCertificate)
	}
	srv.log.Info("Serving as a broker", "url", url, "namespace", o.Namespace)
	if o.Listening != nil {
		o.Listening(url)
	}
	return errors.Wrap(mgr.Add(srv), "cannot set up the broker")
}

// NeedLeaderElection is false, so that every replica behind a Service answers.
func (*server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (srv *server) Start(ctx context.Context) error {
	httpServer := &http.Server{
		Handler:           srv.handler(),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		// Anyone can cause a failed TLS handshake, so those are logged only at debug level.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(srv.log), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.serve(httpServer) }()
	select {
	case err := <-failed:
		if !errors.Is(err, net.ErrClosed) {
			return errors.Wrap(err, "the broker failed")
		}
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if httpServer.Shutdown(drain) != nil {
		_ = httpServer.Close() // A platform repeats a request that was cut off.
	}
	return nil
}

// serve waits until the Secrets have been read, and then accepts connections.
func (srv *server) serve(httpServer *http.Server) error {
	<-srv.credentials.loaded
	if srv.certificate == nil {
		return httpServer.Serve(srv.listener)
	}
	<-srv.certificate.loaded
	httpServer.TLSConfig = &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return srv.certificate.value.Load(), nil },
	}
	return httpServer.ServeTLS(srv.listener, "", "")
}

// Prepare sets up a local control plane for the server. It creates the namespaces, and a Secret
// with a random password, unless they exist.
func Prepare(ctx context.Context, cfg *rest.Config, o Options) error {
	core, err := corev1client.NewForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot create a client")
	}
	key := keyOf(o.Secret)
	for _, name := range []string{o.Namespace, key.Namespace} {
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
			metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			return errors.Wrapf(err, "cannot create namespace %s", name)
		}
	}
	_, err = core.Secrets(key.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name},
		StringData: map[string]string{corev1.BasicAuthUsernameKey: "platform", corev1.BasicAuthPasswordKey: rand.Text()},
	}, metav1.CreateOptions{})
	return errors.Wrapf(client.IgnoreAlreadyExists(err), "cannot create Secret %s", key)
}
