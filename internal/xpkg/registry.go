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

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// responseTimeout is how long a registry may take to begin an answer, or to go on with one.
const responseTimeout = 30 * time.Second

// A Client pulls and pushes packages.
type Client struct {
	// Keychain has the credentials of private registries.
	Keychain authn.Keychain
	// Authorities signs registries' certificates. If it is nil, the system's do.
	Authorities *x509.CertPool
	// CacheDir, if set, keeps what is pulled, by digest.
	CacheDir string
	// Pulling, if set, is told of each package that has to be downloaded.
	Pulling func(Reference)
	// Configs may send a pull elsewhere, or forbid it.
	Configs []v1beta1.ImageConfig
	// Transport, if set, replaces the network.
	Transport http.RoundTripper

	// stallTimeout, if set, replaces responseTimeout in the middle of an answer.
	stallTimeout time.Duration
}

// encrypted refuses plain HTTP except on loopback. The library would allow it, with credentials, on private networks.
type encrypted struct{ next http.RoundTripper }

func (e encrypted) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && !text.IsLoopback(req.URL.Hostname()) {
		return nil, errors.New("only a registry on loopback may use plain HTTP")
	}
	return e.next.RoundTrip(req)
}

// impatient gives up on an answer that stops halfway.
type impatient struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (i impatient) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := i.next.RoundTrip(req)
	if err == nil {
		response.Body = impatientBody{response.Body, i.timeout}
	}
	return response, err
}

type impatientBody struct {
	io.ReadCloser
	timeout time.Duration
}

func (b impatientBody) Read(p []byte) (int, error) {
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
	network = impatient{network, cmp.Or(c.stallTimeout, responseTimeout)}
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(c.Keychain), remote.WithTransport(encrypted{network}),
	}
}

// Push uploads a package, and returns its reference with the digest.
func (c *Client) Push(ctx context.Context, ref Reference, img v1.Image) (Reference, error) {
	if ref.Tag == "" || ref.Digest != "" {
		return ref, errors.Errorf("cannot push to %s: give a tag, as in %s:v1.0.0", ref, ref.Source())
	}
	img, err := annotated(img)
	if err == nil {
		_, err = Read(img)
	}
	if err == nil {
		err = remote.Write(ref.repository.Tag(ref.Tag), img, c.options(ctx)...)
	}
	if err != nil {
		return ref, errors.Wrapf(explain(err), "cannot push to %s", ref)
	}
	digest, err := img.Digest()
	ref.Digest = digest.String()
	return ref, err
}

// Tags returns those of a repository.
func (c *Client) Tags(ctx context.Context, ref Reference) ([]string, error) {
	settings, err := SettingsFor(ref, c.Configs)
	var tags []string
	if err == nil {
		tags, err = remote.List(settings.Image.repository, c.options(ctx)...)
	}
	return tags, errors.Wrapf(explain(err), "cannot list the versions of %s", settings.Image.Source())
}

// Digest asks the registry what a tag stands for now.
func (c *Client) Digest(ctx context.Context, ref Reference) (string, error) {
	settings, err := SettingsFor(ref, c.Configs)
	var image name.Reference
	if err == nil {
		image, err = settings.Image.image()
	}
	var found *remote.Descriptor
	if err == nil {
		found, err = remote.Get(image, c.options(ctx)...)
	}
	if err != nil {
		return "", errors.Wrapf(explain(err), "cannot pull %s", settings.Image)
	}
	return found.Digest.String(), nil
}

// Pull returns a package. One that is in the cache and is named by its digest needs no registry.
func (c *Client) Pull(ctx context.Context, ref Reference) (*Package, error) {
	settings, err := SettingsFor(ref, c.Configs)
	var p *Package
	if err == nil {
		p, err = c.pull(ctx, settings.Image)
	}
	return p, errors.Wrapf(explain(err), "cannot pull %s", settings.Image)
}

func (c *Client) pull(ctx context.Context, ref Reference) (*Package, error) {
	if p := c.Cached(ref.Digest); p != nil {
		return p, nil
	}
	image, err := ref.image()
	if err != nil {
		return nil, err
	}
	found, err := remote.Get(image, c.options(ctx)...)
	if err != nil {
		return nil, err
	}
	if p := c.Cached(found.Digest.String()); p != nil {
		return p, nil
	}
	if c.Pulling != nil {
		c.Pulling(ref)
	}
	img, err := found.Image() // Of an index, this is the image for linux/amd64.
	if err != nil {
		return nil, err
	}
	stream, err := streamOf(img)
	if err != nil {
		return nil, err
	}
	p, err := Parse(stream)
	if err != nil {
		return nil, err
	}
	p.Digest = found.Digest.String()
	if err := c.keep(p.Digest, stream); err != nil {
		logr.FromContextOrDiscard(ctx).Info("Cannot cache a package", "package", ref.String(), "error", err.Error())
	}
	return p, nil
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
