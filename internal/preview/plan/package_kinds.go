package plan

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

var (
	crdGVK              = kinds.CRDKind.WithVersion("v1")
	activationPolicyGVK = v1alpha1.ActivationPolicyGVK
)

// planProvider compares the kinds of a provider's next version with the cluster's.
func (p *planner) planProvider(ctx context.Context, own *kinds.Cluster, k *pkg) error {
	policies, err := p.activationPolicies(ctx)
	if err != nil {
		return err
	}
	objects, err := p.objectsOf(ctx, k)
	for _, obj := range objects {
		if err == nil && k.result.Action != Fail && xpkg.DefinesKind(obj.GetKind()) {
			err = p.planKind(ctx, own, k, xpkg.CRDOf(obj).Object, activates(policies, obj))
		}
	}
	if err != nil || k.running == nil {
		return err
	}
	var stranded bool
	for _, was := range k.running.Status.ObjectRefs {
		if xpkg.DefinesKind(was.Kind) && k.drops(was.Kind, was.Name) {
			change, err := p.droppedKind(ctx, was.Name)
			if err != nil {
				return err
			}
			k.result.Kinds, stranded = append(k.result.Kinds, change), stranded || len(change.Breaking) > 0
		}
	}
	consent := xpkg.RevisionName(k.Name, k.result.Digest)
	if stranded && k.Annotations[breaking.AnnotationAllow] != consent {
		k.refuse("it drops kinds that have resources: delete or move those, or annotate the Provider with %s=%s",
			breaking.AnnotationAllow, consent)
	}
	return nil
}

// activationPolicies returns those of the cluster, the files and the Configurations, by name.
func (p *planner) activationPolicies(ctx context.Context) (map[string]Object, error) {
	policies := map[string]Object{}
	// The engine makes this one with a cluster's first provider.
	if !slices.ContainsFunc(p.packages, func(k *pkg) bool { return k.Kind == string(xpkg.Provider) && k.running != nil }) {
		policies["default"] = Object{"spec": Object{"activate": []any{"*"}}}
	}
	docs, err := p.withEdits(ctx, activationPolicyGVK)
	for _, doc := range docs {
		policies[doc.Object.GetName()] = doc.Object.Object
	}
	for _, k := range p.packages {
		for _, e := range k.contents {
			if e.kind() == activationPolicyGVK.GroupKind() {
				policies[e.Object.Name] = e.merged
			}
		}
	}
	return policies, err
}

// activates reports whether a packaged kind would get a CRD.
func activates(policies map[string]Object, definition *unstructured.Unstructured) bool {
	active := definition.GetKind() == kinds.CRDKind.Kind ||
		object.String(definition.Object, "spec", "state") == string(v1alpha1.Active)
	for _, policy := range policies {
		// A kind that is active once it is used is active wherever a plan meets it.
		active = active || object.Value(policy, "spec", "activateUsed") == true ||
			slices.ContainsFunc(object.Slice(policy, "spec", "activate"), func(pattern any) bool {
				matches, _ := path.Match(fmt.Sprint(pattern), definition.GetName()) // A malformed one matches nothing.
				return matches
			})
	}
	return active
}

// definitionOf returns the CRD of a kind in the cluster. A kind that is not active has only its definition.
func (p *planner) definitionOf(ctx context.Context, name string) (obj Object, served bool, err error) {
	for _, gvk := range []schema.GroupVersionKind{crdGVK, v1alpha1.ManagedResourceDefinitionGVK} {
		obj, err = p.cluster.get(ctx, object.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: name})
		if obj != nil || err != nil {
			return obj, gvk == crdGVK, err
		}
	}
	return nil, false, nil
}

func decodeCRD(obj Object) (*extv1.CustomResourceDefinition, error) {
	crd := &extv1.CustomResourceDefinition{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, crd)
	extv1.SetObjectDefaults_CustomResourceDefinition(crd)
	return crd, errors.Wrapf(err, "cannot read %s", object.RefTo(obj))
}

func (p *planner) planKind(ctx context.Context, own *kinds.Cluster, k *pkg, packaged Object, active bool) error {
	next, err := decodeCRD(packaged)
	if err != nil {
		k.refuse("%v", err)
		return nil
	}
	live, served, err := p.definitionOf(ctx, next.Name)
	if err != nil || !p.mayControl(k, live) {
		return err
	}
	change, was := KindChange{Action: Create, Name: next.Name, Inactive: !served && !active}, next
	if live != nil {
		if was, err = decodeCRD(live); err != nil {
			return err
		}
		change.Action, change.Messages = Update, describeVersions(was, next)
		if equality.Semantic.DeepEqual(was.Spec.Versions, next.Spec.Versions) && was.Spec.Scope == next.Spec.Scope &&
			equality.Semantic.DeepEqual(was.Spec.Names, next.Spec.Names) {
			change.Action = Unaffected
		}
	}
	if !change.Inactive && (change.Action != Unaffected || !served) {
		if !served {
			live = nil
		}
		k.add(packaged, live).hidden = true
		// Only the engine knows where a conversion webhook is.
		delete(object.Map(packaged, "spec"), "conversion")
		if refusal := schemaRefusal(own, packaged); refusal != "" {
			k.refuse("CRD %s: %s", next.Name, refused+refusal)
		} else if served {
			change.Breaking, err = p.checkStored(ctx, k, was, next)
		}
	}
	if change.Action != Unaffected {
		k.result.Kinds = append(k.result.Kinds, change)
	}
	return err
}

// checkStored returns the stored objects that a new schema hurts. It refuses what the API server would.
func (p *planner) checkStored(
	ctx context.Context, k *pkg, live, next *extv1.CustomResourceDefinition,
) (map[string][]kube.Ref, error) {
	for _, stored := range live.Status.StoredVersions {
		if !slices.ContainsFunc(next.Spec.Versions,
			func(v extv1.CustomResourceDefinitionVersion) bool { return v.Name == stored }) {
			k.refuse("it drops version %s of %s, at which objects may be stored: "+
				"migrate them, and then remove that version from the CRD's status.storedVersions", stored, live.Name)
			return nil, nil
		}
	}
	if live.Spec.Scope != next.Spec.Scope || live.Spec.Names.Kind != next.Spec.Names.Kind {
		k.refuse("it changes the scope or the kind of %s, which no CRD can", live.Name)
		return nil, nil
	}
	found := breaking.Changes{}
	err := found.Scan(ctx, p.listStored, live, next.Spec)
	consent := xpkg.RevisionName(k.Name, k.result.Digest)
	if len(found.RemovedFromSpec()) > 0 && k.Annotations[breaking.AnnotationAllow] != consent {
		k.refuse("it drops fields that resources of %s have: take them out of those, or annotate the Provider with %s=%s",
			live.Name, breaking.AnnotationAllow, consent)
	}
	return refsOf(found), errors.Wrapf(err, "cannot check %s against the stored objects", k)
}

// droppedKind describes a kind whose definition the engine keeps, although the provider no longer knows it.
func (p *planner) droppedKind(ctx context.Context, name string) (KindChange, error) {
	live, served, err := p.definitionOf(ctx, name)
	change := KindChange{Action: Release, Name: name, Inactive: !served}
	if err != nil || !served {
		return change, err
	}
	crd, err := decodeCRD(live)
	if err != nil {
		return change, err
	}
	const harm = "nothing manages it any more"
	found := breaking.Changes{}
	err = breaking.Lister(p.listStored).Each(ctx, crd, servedVersion(crd), func(u *unstructured.Unstructured) error {
		found[harm] = append(found[harm], object.RefTo(u.Object))
		return nil
	})
	change.Breaking = refsOf(found)
	return change, err
}

func servedVersion(crd *extv1.CustomResourceDefinition) string {
	version := breaking.StorageVersion(crd)
	for _, v := range crd.Spec.Versions {
		if !apihelpers.HasServedCRDVersion(crd, version) {
			version = v.Name
		}
	}
	return version
}
