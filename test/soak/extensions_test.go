package soak

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/test/account"
)

// extensions are the part of the model that has packages, an XRD with two versions, and Operations. A first model
// lacks them, since the tests of replicas need none.
type extensions struct {
	extended bool
	packageModel
	conversionModel
	operationModel
}

// extend returns the steps that add the extensions, given the addresses of the registry and of the function.
func (p *planner) extend(registry, function string) []step {
	p.extended = true
	return slices.Concat(p.installPackages(registry), p.defineCaches(), p.defineOperations(registry, function))
}

// addExtensions starts the servers that the extensions need. It does not wait for the engine.
func (tr *trial) addExtensions(t testing.TB) {
	t.Helper()
	tr.follow(t, extensionKinds)
	tr.startPods(t)
	tr.perform(t, operation{Kind: "extensions", Steps: tr.extend(startRegistry(t), startFunction(t, tr.objectLog))})
}

// compositeKey is for the composite of a claim whose name is never reused.
func compositeKey(composites kind, claim string) string { return key(composites.view(), "of", claim) }

// extensionPurpose is like purpose, for the kinds of the extensions.
func (t *observed) extensionPurpose() string {
	switch t.GetKind() {
	case xBundles.Kind, xCaches.Kind:
		return key(t.view, "of", str(t.Object, "spec", "claimRef", "name"))
	case providerRevisions.Kind, configurationRevisions.Kind:
		return key(t.view, str(t.Object, "spec", "desiredState"))
	case deployments.Kind:
		return deployments.Kind
	case operationRuns.Kind:
		if parent := t.parent(); parent != "" {
			return childKey(parent, str(t.condition(conditionSucceeded), "status"))
		}
	}
	return ""
}

// extensionFacts returns nil for an object that is not of the extensions.
func (t *observed) extensionFacts(d directory) facts {
	switch k := t.GetKind(); {
	case k == caches.Kind || k == xCaches.Kind:
		return t.cacheFacts(d)
	case k == crds.Kind && strings.HasSuffix(t.GetName(), convertedGroup):
		return t.storageFacts()
	case k == secrets.Kind && t.GetNamespace() == account.Namespace:
		return facts{} // They hold certificates.
	}
	if f := t.packageFacts(d); f != nil {
		return f
	}
	return t.operationFacts(d)
}

// addClaimDefinition adds an XRD that offers claims and has some, with its roles.
func (w wants) addClaimDefinition(composites kind, owner string) (xrd string) {
	xrd = key(xrds.Kind, composites.crdName())
	w[xrd] = want{facts: facts{"Established": "True", "Offered": "True", "in use": "true", "owner": owner}}
	w.addRoles(composites.crdName(), 0)
	return xrd
}

func healthy(f facts) facts {
	f["Ready"], f["Synced"], f["Healthy"] = "True", "True", "True"
	return f
}

func (t *observed) withHealth(f facts) facts {
	return t.withConditions(f, "Ready", "Synced", "Healthy")
}
