package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/preview/validate"
)

const validateXRD = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xstores.GROUP}
spec:
  group: GROUP
  names: {kind: XStore, plural: xstores}
  claimNames: {kind: Store, plural: stores}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            x-kubernetes-validations: [{rule: "self.size != 'small' || self.replicas == 1", message: one replica}]
            properties:
              size: {type: string, enum: [small, large]}
              replicas: {type: integer, default: 1, minimum: 1, x-kubernetes-validations: [{rule: self >= oldSelf}]}
              id: {type: string, pattern: "^[a-z]+$", maxLength: 5}
              since: {type: string, format: date-time}
              port: {x-kubernetes-int-or-string: true}
              note: {type: string, nullable: true}
              zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
`

func TestValidateAgreesWithTheServer(t *testing.T) {
	f := isolate(t)
	f.put(validateXRD)

	of := func(apiVersion, kind string) func(string) string {
		return func(rest string) string {
			if !strings.Contains(rest, "metadata: {name") {
				rest = "metadata: {name: NS-a, namespace: NS}, " + rest
			}
			return "{apiVersion: " + apiVersion + ", kind: " + kind + ", " + rest + "}"
		}
	}
	store, service, secret := of("GROUP/v1", "Store"), of("v1", "Service"), of("v1", "Secret")
	pods := func(container string) string {
		return "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, " + container + "}]}}"
	}
	deployment := func(selector, container string) string {
		return of("apps/v1", "Deployment")("spec: {selector: {matchLabels: " + selector + "}, " + pods(container) + "}")
	}
	job := func(restart string) string {
		return of("batch/v1", "Job")("spec: {template: {spec: {restartPolicy: " + restart +
			", containers: [{name: a, image: a}]}}}")
	}
	composition := func(rest string) string {
		return of("apiextensions.crossplane.io/v1",
			"Composition")("spec: {compositeTypeRef: {apiVersion: GROUP/v1, kind: XStore}, " + rest + "}")
	}
	xrd := func(version, rest string) string {
		return of("apiextensions.crossplane.io/"+version, "CompositeResourceDefinition")(`metadata: {name: xas.GROUP}, spec: {group: GROUP, names: {kind: XA, plural: xas},
  versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object}}}], ` + rest + "}")
	}
	crd := func(schema string) string {
		return of("apiextensions.k8s.io/v1", "CustomResourceDefinition")(`metadata: {name: bs.GROUP}, spec: {group: GROUP, scope: Cluster, names: {kind: B, plural: bs},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + schema + "}}}}]}")
	}

	good := []string{
		store("spec: {size: small}"),
		store("spec: {size: large, replicas: 3.0, id: abc, since: '2020-01-02T03:04:05Z', port: http, note: null}"),
		store("spec: {size: small, id: null, port: 80, zones: [a, b], users: [{name: a}], extra: {a: [1]}}, status: " +
			"{conditions: []}"),
		store("spec: {size: small, template: {apiVersion: v1, kind: A, any: 1}}"),
		of("GROUP/v1", "XStore")("spec: {size: small}"),
		secret("data: {a: '', b: YQ==}, stringData: {c: d}"),
		service("spec: {ports: [{port: 80, targetPort: http}]}"),
		service("spec: {clusterIP: None}"),
		service("spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}"),
		deployment("{a: b}", "image: a, resources: {limits: {cpu: 0.5, memory: 1Gi}}"),
		job("Never"),
		of("rbac.authorization.k8s.io/v1",
			"Role")("metadata: {name: 'a:b', namespace: NS}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"),
		composition("resources: [{base: {apiVersion: v1, kind: ConfigMap}}]"),
		xrd("v1", "claimNames: {kind: A, plural: as}"),
		crd("{type: object, properties: {a: {type: string}}}"),
	}
	bad := []string{
		store("spec: {}"),
		store("other: 1, spec: {size: small}"),
		store("spec: {size: small, sise: 1}"),
		store("spec: {size: medium}"),
		store("spec: {size: small, replicas: 2}"),
		store("spec: {size: large, replicas: 0}"),
		store("spec: {size: large, replicas: 1.5}"),
		store("spec: {size: small, id: A}"),
		store("spec: {size: small, id: abcdef}"),
		store("spec: {size: small, id: no}"),
		store("spec: {size: small, since: yesterday}"),
		store("spec: {size: small, port: true}"),
		store("spec: {size: small, zones: [a, a]}"),
		store("spec: {size: small, zones: [null]}"),
		store("spec: {size: small, users: [{name: a}, {name: a}]}"),
		store("spec: {size: small, template: {apiVersion: v1}}"),
		store("spec: {size: small, compositeDeletePolicy: Never}"),
		store("metadata: {name: A, namespace: NS}, spec: {size: small}"),
		store("metadata: {name: " + strings.Repeat("a", 64) + ", namespace: NS}, spec: {size: small}"),
		store("metadata: {name: a, namespace: NS, labels: {a: b c}}, spec: {size: small}"),
		store("metadata: {name: a, namespace: NS, labels: {a: 1}}, spec: {size: small}"),
		store("metadata: {name: a, namespace: NS, lables: {a: b}}, spec: {size: small}"),
		secret("data: {a: not base64}"),
		secret("type: kubernetes.io/tls"),
		of("v1", "ConfigMap")("data: {a: 1}"),
		of("v1", "ConfigMap")("data: {a/b: c}"),
		service("spec: {ports: [{port: 0}]}"),
		service("spec: {type: Nodeport, ports: [{port: 80}]}"),
		deployment("{a: c}", "image: a"),
		deployment("{a: b}", "image: a, imagePolicy: Always"),
		deployment("{a: b}", "image: a, resources: {limits: {memory: 1GB}}"),
		job("Always"),
		composition("mode: Pipelines"),
		composition("resources: [{base: {apiVersion: v1, kind: ConfigMap}, patch: []}]"),
		xrd("v2", "claimNames: {kind: A, plural: as}"),
		crd("{type: object, properties: {a: {}}}"),
		crd("{type: object, properties: {a: {type: string, descriptionn: a}}}"),
	}

	for i, text := range slices.Concat(good, bad) {
		text, wantValid := f.expand(text), i < len(good)
		o := parse(t, text)[0]
		_, refusal := f.served(t, refTo(o)).Create(t.Context(), o,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		if refusal != nil && !apierrors.IsInvalid(refusal) && !apierrors.IsBadRequest(refusal) {
			t.Fatalf("%s: %v", text, refusal)
		}
		out := tenonOffline(t, text+"\n---"+f.expand(validateXRD), "validate", "-", "-o", "json")
		var result validate.Result
		must(t, json.Unmarshal([]byte(out.stdout), &result))
		if (refusal == nil) != wantValid || (out.code == 0) != wantValid {
			t.Errorf("%s\nwant valid: %v\nserver: %v\nvalidate: %s", text, wantValid, refusal, out.stdout)
		}

		var status *apierrors.StatusError
		if !errors.As(refusal, &status) || status.ErrStatus.Details == nil || o.GetKind() == "CustomResourceDefinition" {
			continue
		}
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Field != "<nil>" &&
				!slices.ContainsFunc(result.Findings, func(f validate.Finding) bool { return f.Field == cause.Field }) {
				t.Errorf("%s\nthe server blames %s, and validate does not: %s", text, cause.Field, out.stdout)
			}
		}
	}
}
