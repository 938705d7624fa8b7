// Package server serves XRDs as an Open Service Broker.
//
// It keeps nothing in memory: a claim is the whole record of an instance and of
// its bindings, and is read from the API server for each request. So any replica
// can answer any request.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/dynamic"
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

type broker struct {
	options Options
	log     logr.Logger
	// cache holds XRDs, CRDs and Compositions, which are shared: do not change them.
	cache client.Reader
	api   dynamic.Interface

	telemetry *telemetry.Recorder

	listener    net.Listener
	credentials *watched[credentials]
	// certificate is nil without TLS.
	certificate *watched[tls.Certificate]
}

// Setup adds the listener to the manager.
func Setup(ctx context.Context, mgr ctrl.Manager, hub *cache.Manager, o Options) error {
	if err := o.Validate(); err != nil || !o.Enabled() {
		return err
	}
	api, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return errors.Wrap(err, "cannot create the broker's client")
	}
	b := &broker{options: o, log: mgr.GetLogger().WithName("broker"), cache: mgr.GetCache(), api: api, telemetry: hub.Telemetry}
	if b.listener, err = o.listen(); err != nil {
		return err
	}
	// The manager may never start. If it does, the server closes the listener first.
	context.AfterFunc(ctx, func() { _ = b.listener.Close() })

	url := "http://" + b.listener.Addr().String()
	b.credentials = watchSecret(ctx, hub, b.log, keyOf(o.Secret), parseCredentials)
	if o.TLSSecret != "" {
		url = "https://" + b.listener.Addr().String()
		b.certificate = watchSecret(ctx, hub, b.log, keyOf(o.TLSSecret), parseCertificate)
	}
	b.log.Info("Serving as a broker", "url", url, "namespace", o.Namespace)
	if o.Listening != nil {
		o.Listening(url)
	}
	return errors.Wrap(mgr.Add(b), "cannot set up the broker")
}

// NeedLeaderElection is false, so that every replica behind a Service answers.
func (*broker) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (b *broker) Start(ctx context.Context) error {
	server := &http.Server{
		Handler:           b.handler(),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		// Anyone can fail a handshake, and should not fill the log by it.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(b.log), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- b.serve(server) }()
	select {
	case err := <-failed:
		if !errors.Is(err, net.ErrClosed) {
			return errors.Wrap(err, "the broker failed")
		}
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		_ = server.Close() // A platform repeats a request that was cut off.
	}
	return nil
}

// serve leaves early connections waiting until the Secrets are known.
func (b *broker) serve(server *http.Server) error {
	<-b.credentials.loaded
	if b.certificate == nil {
		return server.Serve(b.listener)
	}
	<-b.certificate.loaded
	server.TLSConfig = &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return b.certificate.value.Load(), nil },
	}
	return server.ServeTLS(b.listener, "", "")
}
