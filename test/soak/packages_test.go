package soak

import (
	"context"
	"fmt"
	"math"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/test/account"
	"github.com/tenon-dev/tenon/test/registry"
)

const (
	// There are more versions than the history holds, so a rollback may find its revision kept, gone or going.
	packageVersions = 5
	historyLimit    = 1

	packageName       = "soak"
	bundleComposition = "bundle"
	maxBundles        = 6

	active   = "Active"
	inactive = "Inactive"
)

// A packageModel has a Provider of Parts, and a Configuration of Bundles, which compose Parts.
type packageModel struct {
	registry                string
	provider, configuration installedPackage
	// bundles are the names of claims. The first is never deleted.
	bundles []string
}

type installedPackage struct {
	kind    kind
	version int
	changes tally
}

func tagOf(version int) string { return fmt.Sprintf("v1.%d.0", version) }

func imageOf(registry string, k kind, version int) string {
	return registry + "/soak/" + k.Plural + ":" + tagOf(version)
}

// packageContents labels each object with the version, and changes its spec too.
func packageContents(k kind, version int) []step {
	schema := object{"spec": fields(object{"value": object{"type": "string", "description": tagOf(version)}})}
	if k == providers {
		crd := object{"metadata": ofEdition(version), "spec": crdSpec(parts, schema)}
		return []step{apply(crds, "", parts.crdName(), crd)}
	}
	xrd := definition(xBundles, object{"size": object{"type": "string", "description": tagOf(version)}}, object{})
	xrd["claimNames"] = names(bundles)
	return []step{
		apply(xrds, "", xBundles.crdName(), object{"metadata": ofEdition(version), "spec": xrd}),
		applyEdition(xBundles, bundleComposition, version, object{"mode": "Resources", "resources": []object{{
			"name": "part", "readinessChecks": readyAtOnce, "patches": []object{patch("spec.claimRef.name", "metadata.name")},
			"base": object{"apiVersion": parts.apiVersion(), "kind": parts.Kind, "spec": object{"value": tagOf(version)}},
		}}}),
	}
}

// startRegistry returns the address of a registry that has every version of both packages.
func startRegistry(t testing.TB) string {
	t.Helper()
	server := httptest.NewServer(registry.NewHandler())
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	for _, k := range []kind{providers, configurations} {
		for version := range packageVersions {
			meta := apply(kind{Group: "meta." + k.Group, Version: k.Version, Kind: k.Kind}, "", packageName, object{})
			var documents []string
			for _, s := range append([]step{meta}, packageContents(k, version)...) {
				document, err := yaml.Marshal(s.Body)
				must(t, err)
				documents = append(documents, string(document))
			}
			registry.Push(t, &xpkg.Client{Keychain: authn.NewMultiKeychain()}, imageOf(address, k, version),
				strings.Join(documents, "---\n"))
		}
	}
	return address
}

// startPods reports each Deployment as available, as a cluster with nodes would.
func (tr *trial) startPods(t testing.TB) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			for _, d := range tr.objectLog.present() {
				if d.view != deployments.Kind || str(d.Object, "status", "observedGeneration") == fmt.Sprint(d.GetGeneration()) {
					continue
				}
				status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1,
					"readyReplicas": 1, "availableReplicas": 1}}`, d.GetGeneration())
				// The next look tries again.
				_, _ = tr.client.Resource(deployments.resource()).Namespace(d.GetNamespace()).
					Patch(ctx, d.GetName(), types.MergePatchType, status, metav1.PatchOptions{}, "status")
			}
		}, 300*time.Millisecond)
	})
}

func (p *planner) installPackages(registry string) []step {
	p.registry, p.provider.kind, p.configuration.kind = registry, providers, configurations
	return slices.Concat(
		p.install(&p.provider, packageVersions/2), p.install(&p.configuration, packageVersions/2),
		[]step{apply(parts, "", bystander, object{"spec": object{"value": bystander}})},
		p.createBundle(), p.createBundle())
}

func (p *planner) install(pkg *installedPackage, version int) []step {
	pkg.version, pkg.changes = version, append(pkg.changes, p.round)
	return []step{apply(pkg.kind, "", packageName, object{"spec": object{
		"package": imageOf(p.registry, pkg.kind, version), "revisionHistoryLimit": int64(historyLimit),
	}})}
}

func (p *planner) upgrade(pkg *installedPackage) []step {
	if later := packageVersions - 1 - pkg.version; later > 0 {
		return p.install(pkg, pkg.version+1+p.rand.IntN(later))
	}
	return nil
}

func (p *planner) rollBack(pkg *installedPackage) []step {
	if pkg.version == 0 {
		return nil
	}
	return p.install(pkg, p.rand.IntN(pkg.version))
}

func applyBundle(name string) step {
	return apply(bundles, teams[0], name, object{"spec": object{"size": name}})
}

func (p *planner) createBundle() []step {
	if len(p.bundles) == maxBundles {
		return nil
	}
	name := p.fresh("bundle")
	p.bundles = append(p.bundles, name)
	return []step{applyBundle(name)}
}

func (p *planner) deleteBundle() []step {
	name := pick(p.rand, p.bundles[1:])
	if name == "" {
		return nil
	}
	p.bundles = without(p.bundles, name)
	return []step{applyBundle(name).as(verbDelete)}
}

func (w wants) addPackages(m *model) {
	revision := w.addPackage(m.provider, providerRevisions)
	edition := strconv.Itoa(m.provider.version)
	w[key(mrds.Kind, parts.crdName())] = want{facts: facts{"owner": revision, "edition": edition}}
	w[key(crds.Kind, parts.crdName())] = want{facts: facts{"owner": revision, "edition": edition}}
	w[key(parts.Kind, bystander)] = want{facts: facts{"value": bystander}}
	w[deployments.Kind] = want{allowedDeletions: m.recent(m.provider.changes), facts: facts{"owner": revision}}
	w[key(services.Kind, account.Namespace, packageName)] = want{facts: facts{"owner": anyValue}}
	w[key(secrets.Kind, account.Namespace, "crossplane-root-ca")] = want{}
	for _, use := range []string{"server", "client"} {
		w[key(secrets.Kind, account.Namespace, packageName+"-tls-"+use)] = want{facts: facts{"owner": anyValue}}
	}

	revision, edition = w.addPackage(m.configuration, configurationRevisions), strconv.Itoa(m.configuration.version)
	xrd := w.addClaimDefinition(xBundles, revision)
	for _, k := range []kind{bundles, xBundles} {
		w[key(crds.Kind, k.crdName())] = want{facts: facts{"owner": xrd, "edition": edition}}
	}
	w.addComposition(bundleComposition, packageVersions, m.configuration.version)
	w[key(compositions.Kind, bundleComposition)].facts["owner"] = revision
	for _, name := range m.bundles {
		composite := compositeKey(xBundles, name)
		w[key(bundles.Kind, teams[0], name)] = want{facts: healthy(facts{"composite": composite})}
		w[composite] = want{facts: healthy(facts{})}
		w[key(parts.Kind, name)] = want{facts: facts{"owner": composite, "value": tagOf(m.configuration.version)}}
	}
}

// addPackage returns the key of the active revision. A revision's key is its state, so a second active one is a
// duplicate, as is an inactive one beyond the limit.
func (w wants) addPackage(pkg installedPackage, revisions kind) string {
	self, tag := key(pkg.kind.Kind, packageName), tagOf(pkg.version)
	w[self] = want{facts: facts{
		"Installed": "True", "Healthy": "True", "version": tag, "revision": key(revisions.Kind, active),
	}}
	w[key(revisions.Kind, active)] = want{facts: facts{"owner": self, "version": tag}}
	w[key(revisions.Kind, inactive)] = want{
		optional: true, most: historyLimit, allowedDeletions: math.MaxInt, facts: facts{"owner": self, "version": anyValue},
	}
	return key(revisions.Kind, active)
}

func (t *observed) packageFacts(d directory) facts {
	tag := func(path ...string) string {
		image := str(t.Object, path...)
		return image[strings.LastIndex(image, ":")+1:]
	}
	switch k := t.GetKind(); k {
	case providers.Kind, configurations.Kind:
		return t.withConditions(facts{
			"version":  tag("status", "currentIdentifier"),
			"revision": d.find(k+"Revision", str(t.Object, "status", "currentRevision")),
		}, "Installed", "Healthy")
	case providerRevisions.Kind, configurationRevisions.Kind:
		return facts{"version": tag("spec", "image")}
	case mrds.Kind:
		return facts{"edition": t.GetLabels()[labelEdition]}
	case parts.Kind:
		return t.payload()
	case bundles.Kind:
		return t.withHealth(facts{"composite": d.follow(t.Object, "spec", "resourceRef")})
	case xBundles.Kind:
		return t.withHealth(facts{})
	default:
		return nil
	}
}
