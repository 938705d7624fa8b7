package xpkg

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// responseTimeout is how long a registry may take to begin an answer, or to go on with one.
const responseTimeout = 30 * time.Second

// httpsOnly refuses plain HTTP except on loopback. The library would allow it, with credentials, on private networks.
type httpsOnly struct{ next http.RoundTripper }

func (h httpsOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && !text.IsLoopback(req.URL.Hostname()) {
		return nil, errors.New("only a registry on loopback may use plain HTTP")
	}
	return h.next.RoundTrip(req)
}

// readTimeout gives up on an answer that stops halfway.
type readTimeout struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (r readTimeout) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(req)
	if err == nil {
		response.Body = timedBody{response.Body, r.timeout}
	}
	return response, err
}

type timedBody struct {
	io.ReadCloser
	timeout time.Duration
}

func (b timedBody) Read(p []byte) (int, error) {
	timer := time.AfterFunc(b.timeout, func() { _ = b.Close() }) // That ends the Read.
	n, err := b.ReadCloser.Read(p)
	if !timer.Stop() {
		return n, errors.Errorf("the registry has sent nothing for %s", b.timeout)
	}
	return n, err
}

func (c *Client) options(ctx context.Context) []remote.Option {
	network := c.Transport
	if network == nil {
		network = &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: c.Authorities}, ForceAttemptHTTP2: true,
			DialContext: (&net.Dialer{Timeout: responseTimeout}).DialContext, TLSHandshakeTimeout: responseTimeout,
			ResponseHeaderTimeout: responseTimeout, IdleConnTimeout: responseTimeout,
		}
	}
	network = readTimeout{network, cmp.Or(c.stallTimeout, responseTimeout)}
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(c.Keychain), remote.WithTransport(httpsOnly{network}),
	}
}

// explain replaces the errors that are common, and hard to read or different at every try.
func explain(err error) error {
	var broken *net.OpError
	var response *transport.Error
	switch {
	case errors.As(err, &x509.UnknownAuthorityError{}):
		return errors.New("the registry's certificate is signed by an unknown authority: name that in --registry-ca")
	case errors.As(err, &broken) && broken.Source != nil:
		return errors.Wrap(broken.Err, "the connection to the registry failed")
	case !errors.As(err, &response):
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		return errors.New("the registry denies access: check the repository's name, and your credentials for it")
	case response.StatusCode == http.StatusNotFound:
		return errors.New("the registry does not have it: check the repository and the version")
	case len(response.Errors) == 0:
		// The body is a proxy's page, which may quote the request.
		return errors.Errorf("the registry answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return err
}
