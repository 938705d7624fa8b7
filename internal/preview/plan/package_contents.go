package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// planContents adds an edit for each object that a package would write.
func (p *planner) planContents(ctx context.Context) error {
	own, _ := kinds.New(nil) // No document can be at fault.
	// Configurations come first, since their activation policies decide which of a provider's kinds are served.
	for _, kind := range packageKinds {
		for _, k := range p.packages {
			var err error
			switch {
			case k.Kind != string(kind) || k.result.Action == Fail:
			case kind == xpkg.Configuration:
				err = p.planConfiguration(ctx, own, k)
			case kind == xpkg.Provider && k.next.Package != nil:
				err = p.planProvider(ctx, own, k)
			case kind == xpkg.Function && k.edit == nil && k.result.Action != "":
				k.planFunction()
			}
			if err != nil {
				return err
			}
		}
	}
	p.refuseDependents()
	p.noteDependents()
	for _, k := range p.packages {
		p.edits = append(p.edits, k.contents...)
	}
	return nil
}

// planFunction adds the Function of a dependency, for steps to call.
func (k *pkg) planFunction() {
	merged := object.Merge(k.live, Object{
		"apiVersion": k.APIVersion, "kind": k.Kind,
		"metadata": Object{"name": k.Name}, "spec": Object{"package": k.Spec.Package},
	}, object.MergeRules{})
	k.add(merged, k.live).hidden = true
}

// add returns a new edit that stores an object.
func (k *pkg) add(merged, live Object) *edit {
	e := &edit{doc: document(merged), live: live, merged: merged, effective: true, from: k}
	if e.Edit = (Edit{Action: Update, Object: kube.Ref(object.RefTo(merged)), Package: k.result.Object}); live == nil {
		e.Action = Create
	}
	k.contents = append(k.contents, e)
	return e
}

// planConfiguration refuses the whole package if one of its objects is refused or held back, as the engine does.
func (p *planner) planConfiguration(ctx context.Context, own *kinds.Cluster, k *pkg) error {
	objects, err := p.objectsOf(ctx, k)
	for _, obj := range objects {
		if err == nil && k.result.Action != Fail {
			err = p.planObject(ctx, own, k, obj.Object)
		}
	}
	if err != nil {
		return err
	}
	held := slices.DeleteFunc(slices.Clone(k.contents), func(e *edit) bool { return e.Action != Fail })
	if len(held) > 0 {
		k.refuse("none of it is installed until %s is accepted", held[0].Object)
		k.contents = held
	}
	if k.next.Package != nil && k.running != nil {
		for _, was := range k.running.Status.ObjectRefs {
			if k.drops(was.Kind, was.Name) {
				k.note("%s %s is no longer in the package, and stays as it is", was.Kind, was.Name)
			}
		}
	}
	return nil
}

func (p *planner) planObject(ctx context.Context, own *kinds.Cluster, k *pkg, obj Object) error {
	ref := object.RefTo(obj)
	live, err := p.cluster.get(ctx, ref)
	if err != nil || !p.mayControl(k, live) {
		return err
	}
	e := k.add(obj, live)
	if e.install(own, live); !e.effective {
		return nil
	}
	stored, refusal, err := p.cluster.tryReplacing(ctx, e.merged, live != nil)
	switch {
	case err != nil:
		return err
	case refusal != "":
		k.refuse("%s: %s", ref, refused+refusal)
	case live != nil && len(diff(flatten(live), flatten(stored))) == 0:
		e.Action, e.effective = Unaffected, false
	case e.kind() == kinds.XRDKind:
		return p.checkDefinition(ctx, own, e)
	}
	return nil
}

// objectsOf returns what a package is to write. Without a new version, its common labels and annotations may still be
// new, and the cluster has the rest.
func (p *planner) objectsOf(ctx context.Context, k *pkg) ([]*unstructured.Unstructured, error) {
	content := k.next.Package
	if content == nil {
		if k.edit == nil || k.running == nil {
			return nil, nil
		}
		content = &xpkg.Package{Meta: &xpkg.Meta{Kind: xpkg.Kind(k.Kind)}}
		for _, ref := range k.running.Status.ObjectRefs {
			live, err := p.cluster.get(ctx, object.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name})
			if err != nil {
				return nil, err
			}
			if live != nil {
				u := document(live).Object.DeepCopy()
				meta.RemoveLabels(u, slices.Collect(maps.Keys(k.running.Spec.CommonLabels))...)
				meta.RemoveAnnotations(u, slices.Collect(maps.Keys(k.running.Spec.CommonAnnotations))...)
				content.Objects = append(content.Objects, u)
			}
		}
	}
	installed, err := content.Install(
		xpkg.Installation{Name: k.Name, Labels: k.Spec.CommonLabels, Annotations: k.Spec.CommonAnnotations})
	if err != nil {
		k.refuse("%v", err)
		return nil, nil
	}
	return installed.Objects, nil
}

// install writes a packaged object over another, which may be nil.
func (e *edit) install(kindList *kinds.Cluster, over Object) {
	next := e.doc.Object
	if over != nil {
		next = xpkg.Replace(next, document(over).Object)
	}
	e.merged = next.DeepCopy().Object
	for _, field := range []string{object.InLabels, object.InAnnotations} {
		if len(object.Map(e.merged, "metadata", field)) == 0 {
			delete(object.Map(e.merged, "metadata"), field)
		}
	}
	if e.live != nil {
		e.effective = true
		e.compareWithLive(kindList)
	}
}

// mayControl refuses a package if an object, which may be nil, belongs to something else.
func (p *planner) mayControl(k *pkg, live Object) bool {
	ref, controller := object.RefTo(live), metav1.GetControllerOfNoCopy(document(live).Object)
	switch {
	case object.IsDeleting(live):
		k.refuse("%s is being deleted", ref)
	case controller == nil:
	case !strings.HasPrefix(controller.APIVersion, pkgv1.GroupVersion.Group+"/"):
		k.refuse("%s belongs to %s %s", ref, controller.Kind, controller.Name)
	default:
		for _, other := range p.packages {
			controls := slices.ContainsFunc(other.revisions, func(r *packageRevision) bool { return r.UID == controller.UID })
			if controls && other != k && !k.succeeds(other) && !other.drops(ref.Kind, ref.Name) {
				k.refuse("%s belongs to %s: to take its place, annotate this package with %s: %s",
					ref, other, pkgv1.AnnotationReplaces, other.Name)
			}
		}
	}
	return k.result.Action != Fail
}

// drops reports whether the package has a next version, which lacks some object.
func (k *pkg) drops(kind, name string) bool {
	return k.next.Package != nil && !slices.ContainsFunc(k.next.Objects, func(obj *unstructured.Unstructured) bool {
		return obj.GetName() == name && (obj.GetKind() == kind || xpkg.DefinesKind(obj.GetKind()) && xpkg.DefinesKind(kind))
	})
}
