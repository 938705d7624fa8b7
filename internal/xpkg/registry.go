package xpkg

import (
	"context"
	"crypto/x509"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
)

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

// Manifest returns what a registry has under a reference: an image, or an index of images. Layers are downloaded as
// they are read. The caller has applied Configs already, with SettingsFor.
func (c *Client) Manifest(ctx context.Context, image Reference, platform v1.Platform) (*remote.Descriptor, error) {
	name, err := image.image()
	if err != nil {
		return nil, err
	}
	found, err := remote.Get(name, append(c.options(ctx), remote.WithPlatform(platform))...)
	return found, explain(err)
}
