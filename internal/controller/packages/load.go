package packages

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// A kind is a kind of package, with that of its revisions.
type kind struct{ gvk, revisionGVK schema.GroupVersionKind }

var (
	providers      = kind{pkgv1.ProviderGVK, pkgv1.ProviderRevisionGVK}
	configurations = kind{pkgv1.ConfigurationGVK, pkgv1.ConfigurationRevisionGVK}
	functions      = kind{pkgv1.FunctionGVK, pkgv1.FunctionRevisionGVK}

	kinds = []kind{providers, configurations, functions}
)

// Kinds returns those that every pass reads.
func Kinds() []schema.GroupVersionKind {
	all := []schema.GroupVersionKind{v1beta1.LockGVK}
	for _, k := range kinds {
		all = append(all, k.gvk, k.revisionGVK)
	}
	return all
}

// A pkg is a package of any kind, and what a pass has found out about it.
type pkg struct {
	// Provider has the fields of all three kinds.
	pkgv1.Provider
	stored
	kind kind
	// ref is spec.package, if that is valid.
	ref *xpkg.Reference
	// revisions are sorted by number, the highest first.
	revisions []*revision

	// current is the revision of spec.package, target the one that is to be in effect, and running the one that is.
	// Each may be nil.
	current, target, running *revision
	// candidate is set while the package is changing.
	candidate *candidate
	// problem says why the target is not in effect, or why there is none.
	problem error
	// unmet says which dependencies the running revision lacks.
	unmet error
	// successor is the package that replaces this one, if any.
	successor *pkg
	// predecessors names those that this one is to replace, as far as they have any revision.
	predecessors []string
}

func (pk *pkg) String() string { return pk.kind.gvk.Kind + " " + pk.Name }

// id is how status.requiredBy names the package.
func (pk *pkg) id() string { return pk.Kind + "/" + pk.Name }

func (pk *pkg) paused() bool { return meta.IsPaused(pk) }

// pulled is false for a function that is built in or has an endpoint.
func (pk *pkg) pulled() bool { return pk.kind != functions || pipeline.RunsImage(pk.function()) }

func (pk *pkg) function() *pkgv1.Function {
	return &pkgv1.Function{ObjectMeta: pk.ObjectMeta, Spec: pk.Spec}
}

// replaced reports whether a successor has taken over.
func (pk *pkg) replaced() bool {
	return pk.successor != nil && slices.Contains(pk.successor.takenOver(), pk.Name)
}

// takenOver returns the predecessors that the running revision has been checked against.
func (pk *pkg) takenOver() []string {
	return slices.DeleteFunc(slices.Clone(pk.predecessors), func(name string) bool {
		return pk.running == nil || !slices.Contains(pk.running.Status.Replaced, name)
	})
}

// changing reports whether a revision waits to take effect or to take over, and nothing is known against it so far.
func (pk *pkg) changing() bool {
	return pk.target != nil && pk.problem == nil &&
		(pk.target != pk.running || len(pk.takenOver()) < len(pk.predecessors))
}

// undecided reports whether the package's version is about to change, although it is not known to be changing: its
// target is being read, or has begun to take effect.
func (pk *pkg) undecided() bool {
	o := status.Of(pk.problem)
	begun := pk.target != nil && pk.target != pk.running && pk.target.active() &&
		pk.Spec.RevisionActivationPolicy != pkgv1.ActivationManual
	return pk.problem != nil && (begun || o.Silent || !o.Failed() && o.Reason == string(pkgv1.ReasonUnpacking))
}

// fail records the first problem.
func (pk *pkg) fail(err error) { pk.problem = cmp.Or(pk.problem, err) }

// member returns what the rules that tenon plan shares go by.
func (pk *pkg) member() xpkg.Member {
	return xpkg.Member{
		Name: pk.Name, Package: pk.Spec.Package, Replaces: pk.Annotations[pkgv1.AnnotationReplaces],
		Automatic: pk.Status.Automatic, Required: len(pk.Status.RequiredBy) > 0, Paused: pk.paused(),
		Pulled: pk.pulled(), Running: pk.running != nil,
	}
}

// owner returns a reference that is not a controller's.
func (pk *pkg) owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: pk.APIVersion, Kind: pk.Kind, Name: pk.Name, UID: pk.UID}
}

func (pk *pkg) isAmong(owners []metav1.OwnerReference) bool {
	return slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == pk.UID })
}

// A revision is one of any kind.
type revision struct {
	// ProviderRevision has the fields of all three kinds.
	pkgv1.ProviderRevision
	stored
	kind kind
}

func (r *revision) String() string { return r.kind.revisionGVK.Kind + " " + r.Name }

func (r *revision) paused() bool { return meta.IsPaused(r) }

func (r *revision) active() bool { return r.Spec.DesiredState == pkgv1.Active }

// digest is empty for a revision that Crossplane made.
func (r *revision) digest() string { return r.Annotations[pkgv1.AnnotationDigest] }

// ref returns the revision's image with its digest, as far as that is known.
func (r *revision) ref() xpkg.Reference {
	ref, _ := xpkg.ParseReference(r.Spec.Image) // load leaves out a revision for which this fails.
	ref.Digest = cmp.Or(r.digest(), ref.Digest)
	return ref
}

func (r *revision) controller() metav1.OwnerReference {
	return *metav1.NewControllerRef(r, r.kind.revisionGVK)
}

// A lock is the Lock, or its absence.
type lock struct {
	v1beta1.Lock
	stored
}

// list decodes the objects of a kind.
func list[T any](ws *workload.Watches, gvk schema.GroupVersionKind, add func(*T, stored)) error {
	store, err := ws.Store(cluster.Query{GVK: gvk})
	if err != nil {
		return err
	}
	for _, o := range store.List() {
		typed := new(T)
		if err := workload.Decode(o.Decode().Object, typed); err != nil {
			return errors.Wrapf(err, "cannot read %s %s", gvk.Kind, o.Key.Name)
		}
		add(typed, stored{store, o})
	}
	return nil
}

// loadPackages returns all packages, the oldest first, and all revisions.
func loadPackages(ws *workload.Watches) (packages []*pkg, revisions []*revision, err error) {
	for _, k := range kinds {
		// Every watch is started before an error is returned.
		err = cmp.Or(err,
			list(ws, k.gvk, func(o *pkgv1.Provider, s stored) {
				pk := &pkg{Provider: *o, stored: s, kind: k}
				if ref, err := xpkg.ParseReference(o.Spec.Package); err == nil {
					pk.ref = &ref
				}
				packages = append(packages, pk)
			}),
			list(ws, k.revisionGVK, func(o *pkgv1.ProviderRevision, s stored) {
				revisions = append(revisions, &revision{ProviderRevision: *o, stored: s, kind: k})
			}))
	}
	slices.SortFunc(packages, func(a, b *pkg) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.String(), b.String()))
	})
	slices.SortFunc(revisions, func(a, b *revision) int {
		return cmp.Or(cmp.Compare(b.Spec.Revision, a.Spec.Revision), cmp.Compare(a.Name, b.Name))
	})
	for _, pk := range packages {
		for _, r := range revisions {
			if _, err := xpkg.ParseReference(r.Spec.Image); err == nil && pk.has(r) {
				pk.revisions = append(pk.revisions, r)
			}
		}
	}
	return packages, revisions, err
}

// has also goes by the label, since a revision that was restored or orphaned has no owner.
func (pk *pkg) has(r *revision) bool {
	return r.kind == pk.kind && !r.object.Deleting &&
		(r.object.Controller == pk.UID || r.object.Controller == "" && r.Labels[pkgv1.LabelPackage] == pk.Name)
}

func (p *pass) load() (err error) {
	if p.packages, p.revisions, err = loadPackages(p.watches); err != nil {
		return err
	}
	locks, err := p.Place(cluster.Query{GVK: v1beta1.LockGVK}, v1beta1.LockName)
	if err == nil {
		p.lock = &lock{stored: stored{locks.Store, locks.Get()}}
		_, err = locks.Read(&p.lock.Lock)
	}
	if len(p.packages) > 0 {
		err = cmp.Or(err, list(p.watches, v1beta1.ImageConfigGVK, func(c *v1beta1.ImageConfig, _ stored) {
			p.configs = append(p.configs, *c)
		}))
	}
	if err != nil {
		return err
	}
	p.namespace = p.providersNamespace()
	for _, pk := range p.packages {
		p.adopt(pk)
		if i := slices.IndexFunc(pk.revisions, func(r *revision) bool {
			return r.active() && r.Status.AppliedSettings != ""
		}); i >= 0 {
			pk.running = pk.revisions[i]
		}
		pk.Status.Automatic = isAutomatic(pk.object)
	}
	p.findSuccessors()
	maps.DeleteFunc(p.attempts, func(uid types.UID, _ *attempt) bool { return p.revision(uid) == nil })
	maps.DeleteFunc(p.undone, func(uid types.UID, _ *rate.Limiter) bool { return p.revision(uid) == nil })
	return nil
}

// revision returns nil if there is none with that UID.
func (p *pass) revision(uid types.UID) *revision {
	if i := slices.IndexFunc(p.revisions, func(r *revision) bool { return r.UID == uid }); i >= 0 {
		return p.revisions[i]
	}
	return nil
}

// providersNamespace stays the same for as long as there is a provider, since clouds know a provider's identity by
// its ServiceAccount's namespace.
func (p *pass) providersNamespace() string {
	namespace := p.Namespace
	for _, r := range p.revisions {
		if r.kind == providers {
			if namespace = r.Annotations[pkgv1.AnnotationRuntimeNamespace]; namespace == "" {
				return p.CrossplaneNamespace
			}
		}
	}
	return namespace
}

// findSuccessors also lets a package that someone has declared replace its own copy that was installed as a
// dependency. Compositions call a function by its name, so no function replaces another.
func (p *pass) findSuccessors() {
	for _, next := range p.packages {
		if next.kind == functions || next.DeletionTimestamp != nil {
			continue
		}
		names := sets.New(next.member().Replaced()...).Delete(next.Name)
		for _, old := range p.packages {
			if old == next || old.kind != next.kind {
				continue
			}
			if next.member().MayReplace(old.member()) {
				names.Insert(old.Name)
				old.successor = cmp.Or(old.successor, next)
			} else {
				names.Delete(old.Name)
			}
		}
		for _, r := range p.revisions {
			if name := r.Labels[pkgv1.LabelPackage]; r.kind == next.kind && names.Has(name) {
				next.predecessors = text.Unique(next.predecessors, []string{name})
			}
		}
	}
}

// lineage returns a package's own revisions, and those of some of its predecessors.
func (p *pass) lineage(pk *pkg, predecessors []string) []*revision {
	return slices.DeleteFunc(slices.Clone(p.revisions), func(r *revision) bool {
		return !slices.Contains(pk.revisions, r) &&
			(r.kind != pk.kind || !slices.Contains(predecessors, r.Labels[pkgv1.LabelPackage]))
	})
}

func (pk *pkg) historyLimit() int { return int(ptr.Deref(pk.Spec.RevisionHistoryLimit, 1)) }
