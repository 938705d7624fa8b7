package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// graphStep returns a pipeline's step with the given lines of a Graph.
func graphStep(graph string) string {
	return `
- step: graph
  functionRef: {name: function-graph}
  input:
    apiVersion: tenon.dev/v1alpha1
    kind: Graph
` + indent(graph, 4)
}

func graphPipeline(steps ...string) string {
	return "mode: Pipeline\npipeline:" + strings.Join(steps, "")
}

// graphTyped gives partCRD or widgetXRD a spec with just these properties.
func graphTyped(definition, properties string) string {
	spec := "{type: object, properties: {" + properties + "}}"
	return strings.NewReplacer(
		"spec: {type: object, x-kubernetes-preserve-unknown-fields: true}", "spec: "+spec,
		"openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}",
		"openAPIV3Schema: {type: object, properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: "+
			"true}, spec: "+spec+"}}",
	).Replace(definition)
}

// graphProvide does what a provider would, and gives the object's name as its ID.
func (f *fixture) graphProvide(r ref) {
	f.t.Helper()
	f.patch(f.t, r, fmt.Sprintf(`status: {id: %s, conditions: [{type: Ready, status: "True"}]}`, r.Name), "status")
}

func TestGraphLifecycle(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	f.define()
	f.put(`{apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig, metadata: {name: NS}, data: {region: eu}}`)
	f.compose("", "", graphPipeline(`
- step: environment
  functionRef: {name: function-environment-configs}
  input: {apiVersion: environmentconfigs.fn.crossplane.io/v1beta1, kind: Input, spec: {environmentConfigs: [{ref: {name: NS}}]}}`, graphStep(`
resources:
- id: shared
  externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: NS}}
- id: server
  template:
    apiVersion: GROUP/v1
    kind: Part
    metadata: {annotations: {tenon.dev/adopt: "true"}, name: NS-server}
    spec:
      region: ${environment.region}
      tier: ${shared.data.tier}
      writeConnectionSecretToRef: {name: server, namespace: NS}
- id: users
  forEach: [{user: "${composite.spec.users}"}]
  template:
    apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: NS}
    data: {server: "${server.status.id}", role: "${user.role}"}
status:
  id: ${server.status.id}
connectionDetails:
  url: db://${server.connectionDetails.password}@${server.status.id}`), `
- step: ready
  functionRef: {name: function-auto-ready}`))
	server := f.put(`{apiVersion: GROUP/v1, kind: Part, metadata: {name: NS-server}}`)
	claim := f.claim("a", `writeConnectionSecretToRef: {name: out}, users: [{name: ann, role: "${1}\n- x"}, {name: bob, role: reader}]`)
	xr := f.compositeOf(claim)
	f.await(t, claim, condition("Ready", "False", "waiting for ConfigMap "+f.ns+"/shared to exist",
		"server: waiting for shared to be ready", "users/ann: waiting for server to be ready"))

	f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: NS}, data: {tier: gold}}`)
	f.await(t, server, field("spec.region", "eu"), field("spec.tier", "gold"))
	secret := f.put(`{apiVersion: v1, kind: Secret, type: connection.crossplane.io/v1alpha1, metadata: {name: server, namespace: NS}, stringData: {password: hunter22}}`)
	f.graphProvide(server)
	f.await(t, claim, ready, field("status.id", server.Name))
	published := secretData(map[string]string{"url": "db://hunter22@" + server.Name})
	f.await(t, f.core("Secret", "out"), published)
	annRef, bobRef := f.child(xr, "users/ann"), f.child(xr, "users/bob")
	ann, bob := f.expect(t, annRef, field("data.role", "${1}\n- x")), f.expect(t, bobRef)

	// The list is reordered and edited while the server is unready.
	f.patch(t, server, `status: {conditions: []}`, "status")
	f.await(t, claim, condition("Ready", "False", "server"))
	f.patch(t, claim, `spec: {users: [{name: bob, role: writer}, {name: ann, role: "${1}\n- x"}]}`)
	bob = f.await(t, bobRef, field("data.role", "writer"), sameAs(bob))

	f.patch(t, server, `status: {id: null}`, "status")
	f.delete(t, secret)
	f.await(t, claim, condition("Ready", "False", "users/ann: kept as it is; data.server: waiting for server.status.id"),
		field("status.id", server.Name))
	f.expectRest(xr)
	f.patch(t, claim, `spec: {users: [{name: ann}, {name: ann}]}`)
	f.await(t, claim, condition("CompositeSynced", "False", "items 0 and 1 of the collection are duplicates"))
	f.expect(t, annRef, untouched(ann))
	f.expect(t, bobRef, untouched(bob))
	f.expect(t, f.core("Secret", "out"), published)

	f.graphProvide(server)
	f.patch(t, claim, `spec: {users: [{name: bob, role: writer}]}`)
	f.awaitGone(t, annRef)
	f.await(t, claim, ready)
	f.expect(t, bobRef, sameAs(bob))
}

func TestGraphFollowsSchemas(t *testing.T) {
	f := isolate(t)
	comp := f.compose("", "", graphPipeline(graphStep(`
resources:
- id: part
  readyWhen: ["${true}"]
  template: {apiVersion: GROUP/v1, kind: Part, spec: {size: "${composite.spec.size}"}}`)))
	f.await(t, comp, condition("Valid", "True", "kind XWidget is not known", "kind Part is not known"))

	f.put(graphTyped(widgetXRD, "sizes: {type: integer}"))
	f.await(t, comp, condition("Valid", "False", `spec.pipeline[0].input.resources[0].template.spec.size: ${composite.spec.size}: XWidget.spec has no field "size": did you mean "sizes"?`))

	f.put(graphTyped(widgetXRD, "size: {type: integer}"))
	crd := f.put(graphTyped(partCRD, "size: {type: string}"))
	const mismatch = "is an integer, but must be a string"
	f.await(t, comp, condition("Valid", "False", mismatch))
	var claim ref
	eventually(t, func() error {
		// The claim's CRD follows the XRD by a moment.
		o, err := f.tryApply(t, parse(t, f.expand(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS}, spec: {size: 3}}`))[0])
		if err == nil {
			claim = refTo(o)
		}
		return err
	})
	f.await(t, claim, condition("CompositeSynced", "False", mismatch))

	f.put(graphTyped(partCRD, "size: {type: integer}"))
	f.await(t, comp, condition("Valid", "True"))
	f.await(t, claim, ready)
	f.expect(t, f.child(f.compositeOf(claim), "part"), field("spec.size", int64(3)))

	f.delete(t, claim)
	f.awaitGone(t, claim)
	f.delete(t, crd)
	f.await(t, comp, condition("Valid", "True", "kind Part is not known"))
}

func TestGraphChecksBuiltinKinds(t *testing.T) {
	f := isolate(t)
	comp := f.compose("", "", graphPipeline(graphStep(`
resources:
- id: web
  template:
    apiVersion: v1
    kind: Pod
    spec:
      containers:
      - imge: web
        livenessProbe: {httpGet: {port: "${1.5}"}}
        resources: {limits: {cpu: "${true}"}}`)))
	f.await(t, comp, condition("Valid", "False", `did you mean "image"?`, "must be an integer or a string", "must be a quantity"))
}

func TestGraphScopes(t *testing.T) {
	t.Parallel()
	for scope, namespace := range map[string]string{"Namespaced": ", namespace: NS", "Cluster": ""} {
		t.Run(scope, func(t *testing.T) {
			f := isolate(t)
			f.defineModern("XWidget", "scope: "+scope)
			f.compose("", "", graphPipeline(graphStep(`
resources:
- {id: first, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}, data: {size: "${composite.spec.size}"}}}
- {id: second, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}, data: {first: "${first.metadata.uid}"}}}
status: {first: "${second.data.first}"}
connectionDetails: {size: "${composite.spec.size}"}
writeConnectionSecretToRef: {namespace: NS}`)))
			xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: w` + namespace + `}, spec: {size: small}}`)
			first := f.expect(t, f.child(xr, "first"))
			f.await(t, xr, ready, field("status.first", string(first.GetUID())))
			published := secretData(map[string]string{"size": "small"})
			f.await(t, f.core("Secret", "w-connection"), published)

			f.patch(t, xr, `spec: {size: null}`)
			f.await(t, xr, condition("Ready", "False", "first: kept as it is; data.size: waiting for composite.spec.size"))
			f.expectRest(xr)
			f.expect(t, refTo(first), untouched(first))
			f.expect(t, f.core("Secret", "w-connection"), published)
		})
	}
}

func TestGraphExample(t *testing.T) {
	f := isolate(t)
	f.applyExample(t, "graph", "cloud.yaml", "definition.yaml", "composition.yaml", "claim.yaml")
	claim := ref{APIVersion: "platform.example.org/v1alpha1", Kind: "Network", Namespace: "default", Name: "shop"}
	xr, ids := f.compositeOf(claim), map[string]string{}
	for _, name := range strings.Fields("vpc subnets/web subnets/data-a subnets/data-b gateway table group route " +
		"rules/3306 rules/5432") {
		child := f.child(xr, name)
		f.graphProvide(child)
		ids[name] = child.Name
	}
	association := f.child(xr, "associations/"+ids["subnets/web"])
	f.graphProvide(association)
	f.expect(t, association, field("spec.subnetId", ids["subnets/web"]), field("spec.routeTableId", ids["table"]))
	f.await(t, claim, ready, field("status.vpcId", ids["vpc"]),
		field("status.privateSubnetIds", []any{ids["subnets/data-a"], ids["subnets/data-b"]}))
	comp := f.await(t, ref{APIVersion: "apiextensions.crossplane.io/v1", Kind: "Composition", Name: "network"},
		condition("Valid", "True"))
	if warnings := object.ConditionsOf(comp.Object).Get("Valid").Message; warnings != "" {
		t.Error(warnings)
	}

	route, gateway := f.child(xr, "route"), f.child(xr, "gateway")
	f.patch(t, claim, `spec: {subnets: [{name: web, zone: eu-west-1a, cidr: 10.0.0.0/20}]}`)
	f.awaitGone(t, route, gateway, association)
	f.await(t, claim, ready, field("status.privateSubnetIds", []any{ids["subnets/web"]}))
}

func TestGraphOrdersDeletion(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", graphPipeline(graphStep(`
resources:
- {id: base, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}}
- {id: skipped, includeWhen: ["${false}"], dependsOn: [base], template: {apiVersion: v1, kind: ConfigMap}}
- id: items
  dependsOn: [skipped]
  forEach: [{i: "${[1, 2]}"}]
  template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}`)))
	claim := f.claim("a", "")
	f.await(t, claim, ready)
	xr := f.compositeOf(claim)
	base, first, second := f.expect(t, f.child(xr, "base")), f.child(xr, "items/1"), f.child(xr, "items/2")
	f.patch(t, second, `metadata: {finalizers: [example.org/hold]}`)
	f.delete(t, claim)
	f.awaitGone(t, first)
	f.awaitOwnIdle()
	f.expect(t, refTo(base), sameAs(base))
	f.patch(t, second, `metadata: {finalizers: []}`)
	f.awaitGone(t, second, refTo(base), xr)
}
