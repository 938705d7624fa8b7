package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

const (
	// parallelWrites bounds the requests for one package's objects. A CRD costs the API server much.
	parallelWrites = 4
	// maxNamed is how many objects a message names.
	maxNamed = 5
)

var crdGVK = extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// A writer writes the objects of one revision. It reads them from the server, since the cache lacks their schemas.
type writer struct {
	*pass
	pk       *pkg
	revision *revision
	// lineage has the revisions that the objects may be taken from.
	lineage []*revision
}

func (p *pass) writer(pk *pkg, r *revision) *writer {
	return &writer{p, pk, r, p.lineage(pk, pk.predecessors)}
}

func (r *reconciler) resource(gvk schema.GroupVersionKind) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	return r.server.Resource(resource)
}

// get returns nil if there is no such object.
func (r *reconciler) get(
	ctx context.Context, gvk schema.GroupVersionKind, name string,
) (*unstructured.Unstructured, error) {
	live, err := r.resource(gvk).Get(ctx, name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, status.RequestFailed("cannot read "+gvk.Kind+" "+name, err)
	}
	return live, nil
}

// dryRun tries every object, and names those that fail.
func (w *writer) dryRun(ctx context.Context, objects []*unstructured.Unstructured) error {
	errs := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, want := range objects {
		group.Go(func() error { errs[i] = w.dryRunOne(ctx, want); return nil })
	}
	_ = group.Wait() // The errors are in errs.
	var messages []string
	for _, err := range errs {
		if status.Of(err).Silent {
			return err
		} else if err != nil {
			messages = append(messages, err.Error())
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(text.Abridge(messages, 3), "; "))
}

func (w *writer) dryRunOne(ctx context.Context, want *unstructured.Unstructured) error {
	// For a kind that it lacks, the server would only answer that Tenon has no permission.
	if kind := want.GroupVersionKind().GroupKind(); w.pk.kind == configurations {
		if crd, err := cache.FindCRD(ctx, w.cached, kind); crd == nil {
			return cmp.Or(err, notServed(want))
		}
	}
	result, err := w.put(ctx, want, metav1.DryRunAll)
	switch {
	case err != nil:
		return err
	case want.GetKind() == v1.CompositeResourceDefinitionGVK.Kind:
		return w.reviewDefinition(ctx, result)
	case want.GetKind() == xpkg.MRDKind.Kind && isActive(result):
		result, err = w.put(ctx, xpkg.CRDOf(want), metav1.DryRunAll)
	}
	if err != nil || result.GetKind() != crdGVK.Kind {
		return err
	}
	return w.reviewCRD(ctx, result)
}

// reviewCRD fails for a CRD that lacks a field which resources have in their spec. The API server would drop its value.
func (w *writer) reviewCRD(ctx context.Context, u *unstructured.Unstructured) error {
	// At its first generation, a CRD is new or unchanged.
	if u.GetGeneration() < 2 || w.pk.Annotations[breaking.AnnotationAllow] == w.revision.Name {
		return nil
	}
	stored, err := w.get(ctx, crdGVK, u.GetName())
	if stored == nil || stored.GetGeneration() == u.GetGeneration() {
		return err
	}
	var live, next extv1.CustomResourceDefinition
	if err := cmp.Or(workload.Decode(stored.Object, &live), workload.Decode(u.Object, &next)); err != nil {
		return errors.Wrapf(err, "cannot read CRD %s", u.GetName())
	}
	// Most kinds have no resources. One that no package has had may not be granted to the engine yet.
	if live.Annotations[pkgv1.AnnotationInUse] == "" {
		if found, err := w.someInstances(ctx, &live); len(found) == 0 && (err == nil || w.pk.running == nil) {
			return nil
		}
	}
	found := breaking.Changes{}
	if err := found.Scan(ctx, w.list, &live, next.Spec); err != nil {
		return status.RequestFailed("cannot check CRD "+live.Name+" against its resources", err)
	}
	if lines := found.RemovedFromSpec().Lines(); len(lines) > 0 {
		return errors.Errorf("in CRD %s, %s: take the field out of those, or annotate the Provider with %s=%s",
			live.Name, xrd.Summary(lines), breaking.AnnotationAllow, w.revision.Name)
	}
	return nil
}

// list is a breaking.Lister.
func (w *writer) list(
	ctx context.Context, r schema.GroupVersionResource, o metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	return w.server.Resource(r).List(ctx, o)
}

func notServed(o *unstructured.Unstructured) error {
	return errors.Errorf("it has %s %s, and the cluster does not serve that kind in %s",
		o.GetKind(), o.GetName(), o.GetAPIVersion())
}

func isActive(mrd *unstructured.Unstructured) bool {
	return object.String(mrd.Object, "spec", "state") == string(v1alpha1.Active)
}

// reviewDefinition fails for an XRD that the engine would hold back, while the Compositions went ahead without it.
func (w *writer) reviewDefinition(ctx context.Context, u *unstructured.Unstructured) error {
	def := &v1.CompositeResourceDefinition{}
	if err := workload.Decode(u.Object, def); err != nil {
		return errors.Wrapf(err, "cannot read XRD %s", u.GetName())
	}
	if problems, _ := xrd.Problems(def); len(problems) > 0 {
		return errors.Errorf("XRD %s is not valid: %s", def.Name, xrd.Summary(problems))
	}
	hold, err := serving.Review(ctx, cache.CRDReader(w.cached), w.list, def)
	if err != nil {
		return status.RequestFailed("cannot check XRD "+def.Name+" against the stored objects", err)
	}
	if hold.Allows(def.Annotations[breaking.AnnotationAllow]) {
		return nil
	}
	return errors.Errorf("its edit of XRD %s is held back: %s", def.Name, hold.Explain(def.Name))
}

// write writes the objects, one kind after another, and returns their references.
func (w *writer) write(ctx context.Context, objects []*unstructured.Unstructured) ([]pkgv1.ObjectReference, error) {
	if err := w.pk.checkAlive(ctx); err != nil {
		return nil, err
	}
	if w.pk.kind == providers {
		if err := w.createDefaults(ctx); err != nil {
			return nil, err
		}
	}
	refs := make([]pkgv1.ObjectReference, len(objects))
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, want := range objects {
		if i > 0 && want.GetKind() != objects[i-1].GetKind() && group.Wait() != nil {
			break
		}
		group.Go(func() error {
			written, err := w.put(ctx, want)
			if err == nil {
				refs[i] = referenceTo(written)
			}
			return err
		})
	}
	return refs, group.Wait()
}

func referenceTo(u *unstructured.Unstructured) pkgv1.ObjectReference {
	return pkgv1.ObjectReference{
		APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Name: u.GetName(), UID: u.GetUID(),
		Edits: edits(u, u.GetKind() == xpkg.MRDKind.Kind && isActive(u)),
	}
}

// edits counts the changes of an object's spec, apart from the activation of an MRD, which happens only once.
func edits(o metav1.Object, activated bool) int64 {
	if activated {
		return o.GetGeneration() - 1
	}
	return o.GetGeneration()
}

// put creates or replaces one object, and returns what the server made of it.
func (w *writer) put(
	ctx context.Context, want *unstructured.Unstructured, dryRun ...string,
) (result *unstructured.Unstructured, err error) {
	gvk, what := want.GroupVersionKind(), want.GetKind()+" "+want.GetName()
	resource := w.resource(gvk)
	var refusal error
	err = retry.OnError(retry.DefaultRetry, status.LostRace, func() (err error) {
		var next *unstructured.Unstructured
		if next, refusal = w.next(ctx, want); refusal != nil {
			return nil //nolint:nilerr // It is returned below.
		}
		if next.GetUID() == "" {
			result, err = resource.Create(ctx, next, metav1.CreateOptions{DryRun: dryRun, FieldManager: xpkg.FieldManager})
		} else {
			result, err = resource.Update(ctx, next, metav1.UpdateOptions{DryRun: dryRun, FieldManager: xpkg.FieldManager})
		}
		return err
	})
	switch {
	case refusal != nil, err == nil:
		return result, refusal
	case apierrors.IsNotFound(err):
		return nil, notServed(want)
	case cluster.IsTransient(err):
		return nil, errors.Wrapf(err, "cannot write %s", what)
	}
	return nil, errors.Errorf("cannot write %s: %s", what, status.Describe(err))
}

// next returns what to send for an object, or why it must be left alone.
func (w *writer) next(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live, err := w.get(ctx, want.GroupVersionKind(), want.GetName())
	if err != nil {
		return nil, err
	}
	next := want.DeepCopy()
	if live != nil {
		if err := cmp.Or(w.checkOwner(live), checkStoredVersions(want, live)); err != nil {
			return nil, err
		}
		next = xpkg.Replace(next, live)
	}
	// A kind that is served already may have resources.
	if next.GetKind() == xpkg.MRDKind.Kind &&
		w.cached.Get(ctx, client.ObjectKeyFromObject(next), &extv1.CustomResourceDefinition{}) == nil {
		object.Set(next.Object, string(v1alpha1.Active), "spec", "state")
	}
	others := slices.DeleteFunc(next.GetOwnerReferences(), isPackageOwner)
	next.SetOwnerReferences(append(others, w.revision.controller(), w.pk.owner()))
	return next, nil
}

// checkOwner fails for an object that something else controls, or that is being deleted.
func (w *writer) checkOwner(live *unstructured.Unstructured) error {
	what, owner := live.GetKind()+" "+live.GetName(), metav1.GetControllerOf(live)
	switch {
	case live.GetDeletionTimestamp() != nil:
		return errors.Errorf("%s is being deleted", what)
	case owner == nil:
		return nil
	case !isPackageOwner(*owner):
		return errors.Errorf("%s belongs to %s %s", what, owner.Kind, owner.Name)
	}
	rival := w.pass.revision(owner.UID)
	if rival == nil || slices.Contains(w.lineage, rival) {
		return nil
	}
	name := rival.Labels[pkgv1.LabelPackage]
	return errors.Errorf("%s belongs to %s %s: to take its place, annotate this package with %s: %s",
		what, rival.kind.gvk.Kind, name, pkgv1.AnnotationReplaces, name)
}

// checkStoredVersions fails if a CRD would lose a version that objects may be stored at.
func checkStoredVersions(want, live *unstructured.Unstructured) error {
	for _, stored := range object.Slice(live.Object, "status", "storedVersions") {
		if !slices.ContainsFunc(object.Slice(want.Object, "spec", "versions"), func(item any) bool {
			version, _ := item.(map[string]any)
			return version["name"] == stored
		}) {
			return errors.Errorf("it drops version %s of CRD %s, at which objects may be stored: "+
				"migrate them, and then remove that version from the CRD's status.storedVersions", stored, live.GetName())
		}
	}
	return nil
}

// dropped returns the objects that some revisions installed, and that a new one lacks.
func dropped(from []*revision, objects []*unstructured.Unstructured) []pkgv1.ObjectReference {
	id := func(kind, name string) string {
		if xpkg.DefinesKind(kind) {
			kind = crdGVK.Kind
		}
		return kind + " " + name
	}
	seen := map[string]bool{}
	for _, o := range objects {
		seen[id(o.GetKind(), o.GetName())] = true
	}
	var refs []pkgv1.ObjectReference
	for _, r := range from {
		for _, ref := range r.Status.ObjectRefs {
			if key := id(ref.Kind, ref.Name); !seen[key] {
				seen[key], refs = true, append(refs, ref)
			}
		}
	}
	return refs
}

// checkDropped fails if a provider's new revision lacks a kind that has resources, which nothing would then manage.
func (w *writer) checkDropped(ctx context.Context, objects []*unstructured.Unstructured) error {
	if w.pk.kind != providers || w.pk.Annotations[breaking.AnnotationAllow] == w.revision.Name {
		return nil
	}
	var stranded []string
	for _, ref := range dropped(w.lineage, objects) {
		crd := &extv1.CustomResourceDefinition{}
		if !xpkg.DefinesKind(ref.Kind) || w.cached.Get(ctx, client.ObjectKey{Name: ref.Name}, crd) != nil || w.released(crd) {
			continue
		}
		found, err := w.someInstances(ctx, crd)
		if err != nil {
			return status.RequestFailed("it drops "+crd.Name+", and Tenon cannot tell whether there are any", err)
		}
		stranded = append(stranded, found...)
	}
	if len(stranded) == 0 {
		return nil
	}
	return fmt.Errorf("it drops the kinds of %s, which nothing would manage: delete or move those, or annotate "+
		"the Provider with %s=%s", text.List(stranded, maxNamed), breaking.AnnotationAllow, w.revision.Name)
}

// released reports whether an earlier upgrade has dropped a CRD. One that was restored has no owner at all.
func (w *writer) released(crd *extv1.CustomResourceDefinition) bool {
	owner := metav1.GetControllerOf(crd)
	if owner == nil {
		return len(crd.OwnerReferences) > 0
	}
	other := w.pass.revision(owner.UID)
	return other != nil && !slices.Contains(w.lineage, other)
}

// someInstances asks the server for a few objects of a CRD.
func (p *pass) someInstances(ctx context.Context, crd *extv1.CustomResourceDefinition) ([]string, error) {
	found, err := p.server.Resource(serving.ResourceOf(crd)).List(ctx, metav1.ListOptions{Limit: maxNamed})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var names []string
	for _, item := range found.Items {
		names = append(names, object.RefTo(item.Object).String())
	}
	return names, nil
}

// releaseDropped deletes the webhook configurations that the new revision lacks, as nothing would answer them. Its
// other former objects stay, without a controller, so that another package may take them.
func (w *writer) releaseDropped(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, ref := range dropped(w.lineage, objects) {
		gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
		live, err := w.get(ctx, gvk, ref.Name)
		if err != nil {
			return err
		}
		if live == nil || !slices.ContainsFunc(w.lineage, func(r *revision) bool { return metav1.IsControlledBy(live, r) }) {
			continue
		}
		if xpkg.IsWebhookConfiguration(ref.Kind) {
			err = w.resource(gvk).Delete(ctx, ref.Name, *metav1.NewPreconditionDeleteOptions(string(live.GetUID())))
		} else {
			live.SetOwnerReferences(append(slices.DeleteFunc(live.GetOwnerReferences(), isPackageOwner), w.pk.owner()))
			_, err = w.resource(gvk).Update(ctx, live, metav1.UpdateOptions{FieldManager: xpkg.FieldManager})
		}
		if client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot release %s %s", ref.Kind, ref.Name)
		}
	}
	return nil
}
