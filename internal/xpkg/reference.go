package xpkg

import (
	"cmp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
)

// defaultRegistry is that of a reference which names none, as Crossplane v1.20 allows.
const defaultRegistry = "xpkg.crossplane.io"

// A Version is a tag, a digest or both. If it has a digest, that decides what is pulled.
type Version struct{ Tag, Digest string }

// String returns the version as it follows a repository's name, without a leading separator.
func (v Version) String() string { return strings.Trim(v.Tag+"@"+v.Digest, "@") }

// A Reference names a package's repository, and perhaps a version.
type Reference struct {
	repository name.Repository
	Version
}

// ParseReference reads REGISTRY/REPOSITORY[:TAG][@DIGEST].
func ParseReference(text string) (Reference, error) {
	invalid := errors.Errorf("%q is not a package reference: write REGISTRY/REPOSITORY, then :TAG or @DIGEST", text)
	base, digest, pinned := strings.Cut(text, "@")
	tag, err := name.NewTag(base, name.WithDefaultRegistry(defaultRegistry), name.WithDefaultTag(""))
	if err != nil || strings.Contains(base, "://") {
		return Reference{}, invalid
	}
	if pinned {
		if _, err := name.NewDigest(tag.Context().Name() + "@" + digest); err != nil {
			return Reference{}, invalid
		}
	}
	return Reference{tag.Context(), Version{tag.TagStr(), digest}}, nil
}

// Source returns the registry and the repository, which identify a package.
func (r Reference) Source() string { return r.repository.Name() }

// SourceOf returns the Source of a reference. What is not a reference stays as it is.
func SourceOf(reference string) string {
	if ref, err := ParseReference(reference); err == nil {
		return ref.Source()
	}
	return reference
}

// Registry returns the host, with its port.
func (r Reference) Registry() string { return r.repository.RegistryStr() }

// String returns the reference in full.
func (r Reference) String() string {
	text := r.Source()
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// At returns the same repository at another version.
func (r Reference) At(v Version) Reference { return Reference{r.repository, v} }

// Short is String without the digest, if there is a tag.
func (r Reference) Short() string {
	if r.Tag != "" {
		r.Digest = ""
	}
	return r.String()
}

// ObjectName returns the name that Crossplane gives a package which it installs by itself: acme-provider-x for
// the repository acme/provider-x.
func (r Reference) ObjectName() string { return dnsLabel(r.repository.RepositoryStr()) }

// RevisionName returns the name of a package's revision for a digest, as Crossplane v2.3 would choose it.
func RevisionName(pkg, digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return dnsLabel(pkg[:min(len(pkg), 50)] + "-" + hex[:min(len(hex), 12)])
}

func dnsLabel(text string) string {
	label := strings.NewReplacer("/", "-", ".", "-", "_", "").Replace(text)
	return strings.Trim(label[:min(len(label), validation.DNS1123LabelMaxLength)], "-")
}

// image returns what to ask a registry for.
func (r Reference) image() (name.Reference, error) {
	switch {
	case cmp.Or(r.Tag, r.Digest) == "":
		return nil, errors.New("it has no version: add :TAG or @DIGEST")
	case r.Digest != "":
		return r.repository.Digest(r.Digest), nil
	}
	return r.repository.Tag(r.Tag), nil
}
