package xpkg

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

var someDigest = "sha256:" + strings.Repeat("0a", 32)

// FuzzReference checks that a reference reads the same once it is written in full, and that its version stays one
// part of a URL's path.
func FuzzReference(f *testing.F) {
	for _, text := range []string{
		"a.io/team/p:v1", "team/p", "docker.io/pp", "localhost:5000/pp@" + someDigest, "[::1]:5/pp:v1@" + someDigest,
		"https://a.io/p", "a.io/pp:v1?x", "a.io/pp@sha256:../..", "a.io/pp:", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseReference(text)
		if err != nil {
			return
		}
		again, err := ParseReference(ref.String())
		if err != nil || again.Source() != ref.Source() || again.Version != ref.Version {
			t.Errorf("%q is written as %s, which reads as %s: %v", text, ref, again, err)
		}
		if strings.ContainsAny(ref.Tag+ref.Digest, "/?#% \n") {
			t.Errorf("%q has the version %q", text, ref.Version)
		}
	})
}

// FuzzVersions checks that a dependency asks for a range or a digest and not both, and that releases come from the
// tags, the highest first.
func FuzzVersions(f *testing.F) {
	for _, constraints := range []string{">=v1.2.0", "^1 || ~2.3", "v1.0.0", "*", someDigest, "", "latest", ">=1.0.0-0"} {
		f.Add(constraints, "v1 v1.10.0 latest 1.2.0 v2.0.0-rc.1 v1.02.0 v2.0.0")
	}
	f.Fuzz(func(t *testing.T, constraints, list string) {
		required, err := RequirementOf(pkgv1.Dependency{Package: "a.io/pp", Constraints: constraints})
		if err != nil {
			return
		}
		if pinned := required.Exact != (Version{}); pinned == (required.Range != nil) ||
			pinned && !required.Allows(required.Exact) {
			t.Errorf("%q asks for %+v", constraints, required)
		}
		var last *semver.Version
		for v := range Releases(strings.Fields(list), nil) {
			parsed, err := semver.NewVersion(v.Tag)
			if err != nil || !slices.Contains(strings.Fields(list), v.Tag) || last != nil && parsed.GreaterThan(last) {
				t.Fatalf("%s follows %v among %q: %v", v, last, list, err)
			}
			if last = parsed; required.Range == nil && required.Allows(v) {
				t.Errorf("the digest %q allows the tag %s", constraints, v)
			}
		}
	})
}

// FuzzPackage checks that a package.yaml, which starts with what a crossplane.yaml has, gives only dependencies that
// the solver can read, and installs only what its kind may hold, outside the reserved groups.
func FuzzPackage(f *testing.F) {
	const crd = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, "
	for _, stream := range []string{
		metaOf(Configuration, "a", `crossplane: {version: ">=v1"}, dependsOn: [{provider: a.io/pp, version: ">=v1"}]`) +
			"---\n{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: c}}",
		metaOf(Provider, "a", "capabilities: [safe-start]") + crd + "spec: {group: a.io, conversion: {strategy: Webhook}}}",
		metaOf(Provider, "a", "") + crd + "spec: {group: tenon.dev}}",
		metaOf(Provider, "a", "") + "---\n{apiVersion: v1, kind: Secret}\n---\n" +
			"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [{}, 1]}",
		"\ufeff# A comment\r\n---\r\n" + metaOf(Function, "a", "dependsOn: {}"), "---\n[", "",
	} {
		f.Add([]byte(stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		p, err := Parse(stream)
		if err != nil {
			return
		}
		for _, d := range p.Meta.DependsOn {
			if required, err := RequirementOf(d); err != nil || required.Source != d.Package {
				t.Errorf("the dependency %+v asks for %+v: %v", d, required, err)
			}
		}
		installed, err := p.Install(Installation{Name: "a"})
		if err != nil {
			return
		}
		for _, obj := range installed.Objects {
			if !p.Meta.Kind.Holds(obj) || obj.GetName() == "" || obj.GetNamespace() != "" ||
				len(obj.GetOwnerReferences()) > 0 {
				t.Errorf("a %s installs %v", p.Meta.Kind, obj)
			}
			if group := object.String(obj.Object, "spec", "group"); DefinesKind(obj.GetKind()) && CheckGroup(group) != nil {
				t.Errorf("it defines a kind in %s", group)
			}
		}
	})
}

// FuzzImage checks that the stream which is found in a layer is the last regular file of that name at its top.
func FuzzImage(f *testing.F) {
	for _, name := range []string{streamFile, "./" + streamFile, "/" + streamFile, "a/" + streamFile} {
		archive := must(io.ReadAll(must(file(name, "kind: A").Layer.Uncompressed())))
		f.Add(archive)
		f.Add(archive[:515])
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		got, err := streamOf(imageOf(base(mutate.Addendum{Layer: static.NewLayer(archive, types.OCIUncompressedLayer)})))
		if err != nil {
			return
		}
		var want []byte
		files := tar.NewReader(bytes.NewReader(archive))
		for header, err := files.Next(); err == nil; header, err = files.Next() {
			if header.Typeflag == tar.TypeReg && path.Join("/", header.Name) == "/"+streamFile {
				want = must(io.ReadAll(files))
			}
		}
		if want == nil || !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// FuzzPullSecret checks that the error about a Secret does not depend on what the Secret holds.
func FuzzPullSecret(f *testing.F) {
	for _, config := range []string{
		`{"auths": {"a.io": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("me:hunter2")) + `"}}}`,
		`{"auths": {"a.io": {"auth": "hunter2"}}}`, `{"auths": {"://hunter2": {}}}`, `{"a.io": {"password": 1}}`, "hunter2",
	} {
		f.Add([]byte(config))
	}
	f.Fuzz(func(t *testing.T, config []byte) {
		for kind, key := range map[corev1.SecretType]string{
			corev1.SecretTypeDockerConfigJson: corev1.DockerConfigJsonKey, corev1.SecretTypeDockercfg: corev1.DockerConfigKey,
		} {
			_, want := Client{}.WithPullSecrets(t.Context(), []corev1.Secret{{}})
			_, err := Client{}.WithPullSecrets(t.Context(), []corev1.Secret{{Type: kind, Data: map[string][]byte{key: config}}})
			if err != nil && err.Error() != want.Error() {
				t.Errorf("%s: %v", kind, err)
			}
		}
	})
}
