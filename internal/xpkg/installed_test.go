package xpkg

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
)

func decoded(text string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := utilyaml.Unmarshal([]byte(text), &u.Object); err != nil {
		panic(err)
	}
	return u
}

func TestInstall(t *testing.T) {
	const (
		crd     = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "
		mrd     = "{apiVersion: apiextensions.crossplane.io/v1alpha1, kind: ManagedResourceDefinition, "
		hooks   = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, "
		written = "metadata: {name: a, labels: {team: data}, annotations: {}}, "
	)
	for name, tc := range map[string]struct {
		kind          Kind
		spec, address string
		objects, want []string
		webhooks      bool
		err           string
	}{
		"a managed kind starts active": {
			kind: Provider, objects: []string{crd + "metadata: {name: a, uid: x}, spec: {group: g.io}, status: {}}"},
			want: []string{mrd + written + "spec: {group: g.io, state: Active}}"},
		},
		"unless the provider can start without it": {
			kind: Provider, spec: "capabilities: [Safe_Start]",
			objects: []string{crd + "metadata: {name: a}, spec: {group: g.io}}"},
			want:    []string{mrd + written + "spec: {group: g.io}}"},
		},
		"a config stays a CRD, and its conversion goes to the Service": {
			kind: Provider, webhooks: true,
			objects: []string{
				crd + "metadata: {name: a}, spec: {names: {kind: ProviderConfig}, conversion: {strategy: Webhook}}}",
			},
			want: []string{crd + written + `spec: {names: {kind: ProviderConfig}, conversion: {strategy: Webhook, webhook: {
  conversionReviewVersions: [v1], clientConfig: {caBundle: Y2E=, service: {namespace: ns, name: p, path: /convert, port: 9443}}}}}}`},
		},
		"webhooks are joined, and none keeps a URL of its own": {
			kind: Provider, address: "127.0.0.1:1", webhooks: true,
			objects: []string{
				hooks + "metadata: {name: a}, webhooks: [{name: one, clientConfig: {service: {path: /one}}}]}",
				hooks + `metadata: {name: b}, webhooks: [{name: two, clientConfig: {url: "https://example.org"}}]}`,
			},
			want: []string{hooks + `metadata: {name: crossplane-provider-p, labels: {team: data}, annotations: {}}, webhooks: [
  {name: one, clientConfig: {caBundle: Y2E=, url: "https://127.0.0.1:1/one"}},
  {name: two, clientConfig: {caBundle: Y2E=, url: "https://127.0.0.1:1/"}}]}`},
		},
		"a function installs nothing": {kind: Function, objects: []string{crd + "metadata: {name: a}}"}},
		"a name twice": {
			kind: Provider, objects: []string{crd + "metadata: {name: a}, spec: {}}", mrd + "metadata: {name: a}, spec: {}}"},
			err: "it has ManagedResourceDefinition a twice",
		},
		"a group of Tenon's": {
			kind: Provider, objects: []string{crd + "metadata: {name: a}, spec: {group: catalog.tenon.dev}}"},
			err: "belongs to Tenon",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := must(Parse([]byte(metaOf(tc.kind, "inner", tc.spec) + "\n---\n" + strings.Join(tc.objects, "\n---\n"))))
			got, err := p.Install(Installation{
				Name: "p", Labels: map[string]string{"team": "data"}, CABundle: "ca", Address: tc.address,
				Service: types.NamespacedName{Namespace: "ns", Name: "p"},
			})
			if expectError(t, err, tc.err); err != nil {
				return
			}
			want := &Installed{ServesWebhooks: tc.webhooks}
			for _, text := range tc.want {
				want.Objects = append(want.Objects, decoded(text))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReplace(t *testing.T) {
	const managed = `managedFields: [{manager: tenon-packages, fieldsV1: {"f:metadata": {"f:labels": {"f:old": {}}}}}]`
	for name, tc := range map[string]struct{ want, live, result string }{
		"a label that the package dropped goes, and another's stays": {
			`{metadata: {labels: {new: a}}, spec: {b: 1}}`, `{metadata: {labels: {old: a, other: a}, ` + managed + `}, spec: {a: 1}}`,
			`{metadata: {labels: {new: a, other: a}, annotations: {}, ` + managed + `}, spec: {b: 1}}`,
		},
		"an active kind stays so": {
			`{kind: ManagedResourceDefinition, spec: {}}`, `{metadata: {}, spec: {state: Active}}`,
			`{kind: ManagedResourceDefinition, metadata: {labels: {}, annotations: {}}, spec: {state: Active}}`,
		},
		"a rollout stays paused": {
			`{kind: Composition, spec: {rollout: {soak: 1m}}}`, `{metadata: {}, spec: {rollout: {paused: true, soak: 2m}}}`,
			`{kind: Composition, metadata: {labels: {}, annotations: {}}, spec: {rollout: {paused: true, soak: 1m}}}`,
		},
		"one that is no object is left for the server to refuse": {
			`{kind: Composition, spec: {rollout: slow}}`, `{metadata: {}, spec: {rollout: {paused: true}}}`,
			`{kind: Composition, metadata: {labels: {}, annotations: {}}, spec: {rollout: slow}}`,
		},
		"and one that the operators added stays": {
			`{kind: Composition, spec: {}}`, `{metadata: {}, spec: {rollout: {soak: 2m}}}`,
			`{kind: Composition, metadata: {labels: {}, annotations: {}}, spec: {rollout: {soak: 2m}}}`,
		},
	} {
		want := decoded(tc.want)
		if diff := cmp.Diff(decoded(tc.result), Replace(want, decoded(tc.live))) +
			cmp.Diff(decoded(tc.want), want); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSettingsFor(t *testing.T) {
	var configs []v1beta1.ImageConfig
	for _, text := range []string{
		`{metadata: {name: short}, spec: {matchImages: [{prefix: a.io}], rewriteImage: {prefix: short.io}, registry: {authentication: {pullSecretRef: {name: before}}}}}`,
		`{metadata: {name: long}, spec: {matchImages: [{prefix: z.io}, {prefix: a.io/team}], rewriteImage: {prefix: long.io/x}}}`,
		`{metadata: {name: after}, spec: {matchImages: [{prefix: long.io}], registry: {authentication: {pullSecretRef: {name: after}}}, runtime: {configRef: {name: big}}}}`,
		`{metadata: {name: hub}, spec: {matchImages: [{prefix: docker.io/}], rewriteImage: {prefix: hub.io/}}}`,
		`{metadata: {name: like}, spec: {matchImages: [{prefix: docker.iot.org}], rewriteImage: {prefix: like.io}}}`,
		`{metadata: {name: signed}, spec: {matchImages: [{prefix: a.io/signed}], verification: {provider: Cosign}}}`,
		`{metadata: {name: broken}, spec: {matchImages: [{prefix: b.io}], rewriteImage: {prefix: "https://b.io"}}}`,
	} {
		configs = append(configs, v1beta1.ImageConfig{})
		expectError(t, utilyaml.UnmarshalStrict([]byte(text), &configs[len(configs)-1]), "")
	}
	for from, want := range map[string]struct{ settings, err string }{
		"c.io/team/p:v1":      {settings: "c.io/team/p:v1"},
		"a.io/other/p:v1":     {settings: "short.io/other/p:v1"},
		"a.io/team/p:v1":      {settings: "long.io/x/p:v1 after big"},
		"docker.io/team/p:v1": {settings: "hub.io/team/p:v1"},
		"docker.iot.org/p:v1": {settings: "like.io/p:v1"},
		"a.io/signed/p:v1":    {"short.io/signed/p:v1", "ImageConfig signed asks for its signature"},
		"b.io/team/p:v1":      {"b.io/team/p:v1", "spec.rewriteImage.prefix of ImageConfig broken"},
	} {
		s, err := SettingsFor(must(ParseReference(from)), configs)
		expectError(t, err, want.err)
		if got := strings.TrimSpace(s.Image.String() + " " + s.PullSecret + " " + s.RuntimeConfig); got != want.settings {
			t.Errorf("%s: got %q, want %q", from, got, want.settings)
		}
	}
}
