package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/kube/pkgctl"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

var packageKinds = []xpkg.Kind{xpkg.Configuration, xpkg.Function, xpkg.Provider}

// A pkg is a Provider, a Configuration or a Function, as the files leave it.
type pkg struct {
	// result has no action unless the package is added or changed.
	result Package
	// Function has the fields of all three kinds.
	pkgv1.Function
	// live is nil if the cluster lacks the package, and edit if the files do.
	live Object
	edit *edit

	// running is the one of the revisions that is in effect, or nil.
	revisions []*packageRevision
	running   *packageRevision
	// next has a Package if that is to take the revision's place.
	next xpkg.Resolved
	// contents are the edits of the objects that the package installs.
	contents []*edit
}

// A packageRevision is one of any kind.
type packageRevision struct {
	pkgv1.FunctionRevision
	// image has the digest, unless Crossplane made the revision.
	image xpkg.Reference
}

func (k *pkg) String() string { return k.Kind + " " + k.Name }

func (k *pkg) note(format string, args ...any) {
	k.result.Messages = append(k.result.Messages, fmt.Sprintf(format, args...))
}

// refuse leaves whatever is installed in effect, as the engine does.
func (k *pkg) refuse(format string, args ...any) {
	k.note(format, args...)
	k.result.Action, k.next, k.contents = Fail, xpkg.Resolved{}, nil
	if k.result.To = k.Spec.Package; k.edit != nil {
		k.edit.Action, k.edit.effective = Fail, false
	}
}

// change notes that the package gets another spec.package.
func (k *pkg) change(to string) {
	k.result.Action, k.result.To = Create, to
	if k.live != nil {
		k.result.Action, k.result.From = Update, object.String(k.live, "spec", "package")
	}
}

// pulled reports whether the engine pulls the package.
func (k *pkg) pulled() bool {
	return k.Kind != string(xpkg.Function) || pipeline.RunsImage(&k.Function)
}

func (k *pkg) source() string { return xpkg.SourceOf(k.Spec.Package) }

// member returns what the rules that the engine shares go by.
func (k *pkg) member() xpkg.Member {
	return xpkg.Member{
		Name: k.Name, Package: k.Spec.Package, Replaces: k.Annotations[pkgv1.AnnotationReplaces],
		Automatic: k.automatic(), Required: len(k.Status.RequiredBy) > 0, Paused: meta.IsPaused(k),
		Pulled: k.pulled(), Running: k.running != nil,
	}
}

// succeeds reports whether the package is in effect, or is to be, in another's place.
func (k *pkg) succeeds(old *pkg) bool {
	return k != old && k.Kind == old.Kind && k.Kind != string(xpkg.Function) &&
		(k.running != nil || k.next.Package != nil) && k.member().MayReplace(old.member())
}

// automatic reports whether the engine chooses the package's version. Applying its manifest ends that.
func (k *pkg) automatic() bool { return k.Status.Automatic && k.edit == nil }

// current returns the version that the package has, or is to have.
func (k *pkg) current() xpkg.Reference {
	switch {
	case k.next.Package != nil:
		return k.next.Reference
	case k.running != nil && k.pulled():
		return k.running.image
	}
	ref, _ := xpkg.ParseReference(k.Spec.Package) // One that is malformed has no source, so nothing finds it.
	return ref
}

func (k *pkg) read(obj Object) error {
	k.Function, k.result.Object = pkgv1.Function{}, kube.Ref(object.RefTo(obj))
	return errors.Wrapf(runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &k.Function),
		"cannot read %s", k.result.Object)
}

// packages returns the cluster's packages of some kinds, with their revisions in effect.
func (c *snapshot) packages(ctx context.Context, of ...xpkg.Kind) ([]*pkg, error) {
	var all []*pkg
	for _, kind := range of {
		objects, err := c.list(ctx, pkgv1.GroupVersion.WithKind(string(kind)))
		if err != nil {
			return nil, err
		}
		revisions, err := c.list(ctx, pkgv1.GroupVersion.WithKind(string(kind)+"Revision"))
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			k := &pkg{live: obj}
			if err := k.read(obj); err != nil {
				return nil, err
			}
			if err := k.readRevisions(revisions); err != nil {
				return nil, err
			}
			all = append(all, k)
		}
	}
	return all, nil
}

func (k *pkg) readRevisions(all []Object) error {
	for _, obj := range all {
		if object.Label(obj, pkgv1.LabelPackage) != k.Name {
			continue
		}
		r := &packageRevision{}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &r.FunctionRevision)
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", object.RefTo(obj))
		}
		if r.image, err = xpkg.ParseReference(r.Spec.Image); err != nil {
			continue // The engine ignores it too.
		}
		if pinned, err := xpkg.ParseReference(r.image.Source() + "@" + r.Annotations[pkgv1.AnnotationDigest]); err == nil {
			r.image.Digest = pinned.Digest
		}
		if k.revisions = append(k.revisions, r); r.Spec.DesiredState == pkgv1.Active && r.Status.AppliedSettings != "" {
			k.running = r
		}
	}
	return nil
}

// steersPackages reports whether a document can decide what is installed.
func steersPackages(doc manifest.Document) bool {
	gvk := doc.Object.GroupVersionKind()
	return gvk.Group == pkgv1.GroupVersion.Group || gvk.GroupKind() == activationPolicyGVK.GroupKind()
}

// withEdits returns the cluster's objects of a kind, followed by those that the files store.
func (p *planner) withEdits(ctx context.Context, kind schema.GroupVersionKind) ([]manifest.Document, error) {
	docs, err := p.cluster.documents(ctx, kind)
	for _, e := range p.edits {
		if e.kind() == kind.GroupKind() && e.stored() {
			docs = append(docs, document(e.merged))
		}
	}
	return docs, err
}

// planPackages works out what the edits of packages install, and adds the edits of those objects.
func (p *planner) planPackages(ctx context.Context) (err error) {
	if !slices.ContainsFunc(p.edits, func(e *edit) bool { return pkgctl.IsPackage(e.kind()) && e.stored() }) {
		return nil
	}
	if p.packages, err = p.cluster.packages(ctx, packageKinds...); err != nil {
		return err
	}
	configs, err := p.withEdits(ctx, kinds.ImageConfigGVK)
	if err != nil {
		return err
	}
	client := *p.Registry
	if client.Configs, err = kinds.ImageConfigs(configs); err != nil {
		return err
	}
	for _, e := range p.edits {
		if pkgctl.IsPackage(e.kind()) && e.stored() {
			if err := p.editPackage(e); err != nil {
				return err
			}
		}
	}
	for _, k := range p.packages {
		if k.edit != nil {
			p.pull(ctx, &client, k)
		}
	}
	p.solve(ctx, &client)
	if err := ctx.Err(); err != nil {
		return errors.Wrap(err, "the plan is unfinished")
	}
	return p.planContents(ctx)
}

func (p *planner) editPackage(e *edit) error {
	k := p.findPackage(e.Object.Kind, e.Object.Name)
	if k == nil {
		k = &pkg{}
		p.packages = append(p.packages, k)
	}
	k.edit = e
	was := k.Spec.Package
	if err := k.read(e.merged); err != nil {
		return err
	}
	if k.Spec.Package != was {
		k.change(k.Spec.Package)
	}
	return nil
}

func (p *planner) findPackage(kind, name string) *pkg {
	if i := slices.IndexFunc(p.packages, func(k *pkg) bool { return k.Kind == kind && k.Name == name }); i >= 0 {
		return p.packages[i]
	}
	return nil
}

// pull fetches a package that the files add or change.
func (p *planner) pull(ctx context.Context, client *xpkg.Client, k *pkg) {
	if k.result.Action == "" {
		return
	}
	if !k.pulled() {
		k.note("it is not pulled, since %s", pipeline.Place(k.Name, &k.Function).Reason)
		return
	}
	ref, err := xpkg.ParseReference(k.Spec.Package)
	if err != nil {
		k.refuse("spec.package: %v", err)
		return
	}
	// Going back to a version gives the digest that it had then, wherever its tag has moved.
	for _, r := range k.revisions {
		if r.Spec.Image == k.Spec.Package && k.Spec.PackagePullPolicy != corev1.PullAlways {
			if ref = r.image; r == k.running {
				k.note("that version is still in effect")
				return
			}
		}
	}
	if rival := p.rivalOf(k); rival != nil {
		k.refuse("%s installs %s already: edit that one, or hand over to this one with the annotation %s: %s",
			rival, k.source(), pkgv1.AnnotationReplaces, rival.Name)
		return
	}
	found, err := client.Pull(ctx, ref)
	if err != nil {
		k.refuse("%v", err)
		return
	}
	k.take(ref, found)
}

// rivalOf returns another package that installs the same repository, or nil. Functions have no objects to compete for.
func (p *planner) rivalOf(k *pkg) *pkg {
	if k.Kind == string(xpkg.Function) || k.running != nil && k.running.image.Source() == k.source() {
		return nil
	}
	for _, other := range p.packages {
		if other != k && other.Kind == k.Kind && other.has(other.current()) && other.current().Source() == k.source() &&
			!k.member().MayReplace(other.member()) {
			return other
		}
	}
	return nil
}

// take makes a package the next, if the engine would accept it.
func (k *pkg) take(ref xpkg.Reference, found *xpkg.Package) {
	if string(found.Meta.Kind) != k.Kind {
		k.refuse("%s is a %s: correct spec.package, or the kind", ref.Short(), found.Meta.Kind)
		return
	}
	if err := found.Meta.CheckCrossplane(); err != nil && !k.Spec.IgnoreCrossplaneConstraints {
		k.refuse("%v", err)
		return
	}
	ref.Digest = found.Digest
	k.next, k.result.Digest = xpkg.Resolved{Reference: ref, Package: found}, found.Digest
	if k.Spec.RevisionActivationPolicy == pkgv1.ActivationManual {
		k.note("its revision waits until you activate it; the plan is for then")
	}
	if meta.IsPaused(k) {
		k.note("it is paused; the plan is for when it is resumed")
	}
}
