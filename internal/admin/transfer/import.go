package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/preview/plan"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// The values of object.AnnotationImported.
const (
	importedObject   = "Object"
	importedExternal = "ExternalResource"
	// importedProbe marks a managed resource that exists only for a preview.
	importedProbe = "Probe"
)

// A Source is what one resource of the Composition is to be.
type Source struct {
	Resource string
	// Name is an external name if External is set, and otherwise an object's [NAMESPACE/]NAME.
	Name     string
	External bool
}

// A foundSource is a Source that exists.
type foundSource struct {
	Source
	// current is the object as it is or, for an external resource, a managed resource with the observed values.
	current Object
	// observer is the managed resource to create for an external resource. It only observes.
	observer Object
	// unreported holds the parameters whose present values the provider does not tell.
	unreported []string
}

func (f foundSource) ref() object.Ref { return object.RefTo(f.current) }

// An Import brings objects under a claim in the way that a restore does: the composite records each object, and each
// object names the composite. So it takes the right to write both. The new claim is created last, and until then its
// composite is paused and nothing is managed.
type Import struct {
	Preview
	// Done says that an earlier run has made every write.
	Done bool

	*server
	previewer *plan.Previewer
	// claim is the one to create, unless exists is set.
	claim  Object
	exists bool
	// xr is the composite. composite is that object if the claim exists, and otherwise the claim's intent for it.
	xr        object.Ref
	composite Object
	// unfinished is the composite that an interrupted run has left, or nil, and leftovers are the objects it marked.
	unfinished Object
	leftovers  []Object
	found      []foundSource
}

// PlanImport previews an import. It changes nothing that exists. To observe an external resource, it creates a managed
// resource that cannot change it, and deletes that again. Only the name of a claim that exists is used.
func PlanImport(ctx context.Context, cfg *rest.Config, claim Object, sources []Source, o Options) (*Import, error) {
	im, err := openImport(ctx, cfg, claim, o)
	if err != nil {
		return nil, err
	}
	if sources, err = im.remaining(ctx, sources); err != nil {
		return nil, err
	}
	if im.Done = len(sources) == 0; im.Done {
		return im, nil
	}
	if !im.exists {
		if _, err := im.save(ctx, im.claim, claimManager, metav1.DryRunAll); err != nil {
			return nil, err
		}
	}
	// One resource may be rendered from another, so each is looked for in a render that has those before it.
	for {
		c, err := im.previewer.Compare(ctx, im.scenario())
		if err != nil {
			return nil, err
		}
		if len(sources) == 0 {
			return im, im.judge(ctx, c)
		}
		if c.After.Err != nil {
			return nil, errors.Wrapf(c.After.Err, "cannot render %s", object.RefTo(im.claim))
		}
		if im.composite == nil {
			im.composite = c.After.Intent
		}
		if sources, err = im.findNext(ctx, c.After, sources); err != nil {
			return nil, err
		}
	}
}

// openImport reads the claim, its composite, and what an interrupted run has left.
func openImport(ctx context.Context, cfg *rest.Config, claim Object, o Options) (*Import, error) {
	s, err := connect(ctx, cfg, o)
	if err != nil {
		return nil, err
	}
	im, ref := &Import{server: s}, object.RefTo(claim)
	switch kind, served := s.kinds.Find(ref.GVK()); {
	case !served:
		return nil, errors.Errorf("the cluster has no kind %s: apply its XRD, and wait for its condition Offered", ref.Kind)
	case !kind.IsClaim():
		return nil, errors.Errorf("%s is not a claim, and only a claim can import", ref)
	}
	if im.previewer, err = plan.NewPreviewer(ctx, cfg, o.Functions); err != nil {
		return nil, err
	}
	if im.claim, err = s.get(ctx, ref); err != nil {
		return nil, err
	}
	if im.exists = im.claim != nil; im.exists {
		return im, im.openExisting(ctx)
	}
	if err := im.openNew(claim); err != nil {
		return nil, err
	}
	return im, im.findUnfinished(ctx)
}

func (im *Import) openExisting(ctx context.Context) (err error) {
	ref, named := object.RefTo(im.claim), false
	if im.xr, named = object.RefAt(im.claim, "spec", object.FieldResourceRef); named {
		im.composite, err = im.get(ctx, im.xr)
	}
	switch {
	case err != nil:
		return err
	case claimOf(im.composite).ID() != ref.ID():
		return errors.Errorf("%s exists, and has no composite: mend what its condition Ready says, or delete it", ref)
	case object.IsDeleting(im.claim), meta.IsPaused(wrap(im.claim)):
		return errors.Errorf("%s is paused or being deleted", ref)
	}
	return nil
}

// openNew gives the claim a composite whose name is the same in every run.
func (im *Import) openNew(claim Object) error {
	ref := object.RefTo(claim)
	if meta.IsPaused(wrap(claim)) {
		return errors.Errorf("%s is paused: remove its annotation %s", ref, meta.AnnotationKeyReconciliationPaused)
	}
	xrd := im.previewer.Kinds.Definition(ref.GVK().GroupKind())
	if xrd == nil {
		return errors.Errorf("no XRD offers kind %s", ref.Kind)
	}
	kind, err := im.previewer.Kinds.Kind(xrd.Value.CompositeGVK())
	if err != nil {
		return err
	}
	name := object.NameLimitsIn(kind.Schema).Fit(object.CompositeName(ref.Name, types.UID(ref.ID()), 0))
	name = cmp.Or(object.String(claim, "spec", object.FieldResourceRef, "name"), name)
	im.xr = object.NewRef(kind.GVK, types.NamespacedName{Name: name})

	claim = object.CloneMap(object.Without(claim, "status"))
	claim["metadata"] = object.Without(object.Map(claim, "metadata"),
		"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers")
	delete(object.Map(claim, "metadata", "labels"), object.LabelClaimUID)
	object.TakeAnnotation(claim, corev1.LastAppliedConfigAnnotation)
	// With this note, a later kubectl apply of the same file removes the fields that the file has lost.
	manifest, err := json.Marshal(claim)
	im.claim = object.WithAnnotation(claim, corev1.LastAppliedConfigAnnotation, string(manifest))
	object.Set(im.claim, im.xr.Value(), "spec", object.FieldResourceRef)
	return errors.Wrapf(err, "cannot encode %s", ref)
}

// remaining returns the sources that the claim does not have yet.
func (im *Import) remaining(ctx context.Context, sources []Source) (rest []Source, _ error) {
	recorded := recordedRefs(im.composite)
	for _, s := range sources {
		var obj Object
		if ref, known := recorded[s.Resource]; known {
			var err error
			if obj, err = im.get(ctx, ref); err != nil {
				return nil, err
			}
		}
		key, ours := object.KeyOf(obj), controllerOf(obj) != "" && controllerOf(obj) == uidOf(im.composite)
		same := s.External && externalName(obj) == s.Name || !s.External && (s.Name == key.Name || s.Name == key.String())
		switch {
		case same && (ours || controllerOf(obj) == "" && im.isMarked(obj, s.Resource)):
			im.found = append(im.found, foundSource{Source: s, current: obj})
		case ours:
			return nil, errors.Errorf("resource %q of %s is already %s: import into a new claim",
				s.Resource, object.RefTo(im.claim), object.RefTo(obj))
		case s.External && im.exists:
			return nil, errors.Errorf("%s exists, and may create resource %q at any time: import into a new claim",
				object.RefTo(im.claim), s.Resource)
		default:
			rest = append(rest, s)
		}
	}
	if len(rest) > 0 {
		im.found = nil // They need no preview and no write.
	}
	return rest, nil
}

func (im *Import) scenario() plan.Scenario {
	s := plan.Scenario{After: im.claim, AssumeReady: !im.exists}
	if im.unfinished != nil {
		s.Removed = append(s.Removed, im.xr)
	}
	for _, obj := range im.leftovers {
		s.Removed = append(s.Removed, object.RefTo(obj))
	}
	for _, f := range im.found {
		s.Stored = append(s.Stored, patched(f.current, im.marks(f)))
	}
	switch {
	case im.exists:
		s.Before, s.Stored = im.claim, append(s.Stored, patched(im.composite, im.record(im.composite)))
	case len(im.found) > 0:
		s.Composite = patched(im.composite, im.record(im.composite))
	}
	return s
}

// findNext looks for the first source whose resource is rendered, and returns the others.
func (im *Import) findNext(ctx context.Context, xr *render.Composite, sources []Source) ([]Source, error) {
	for _, r := range xr.Resources {
		i := slices.IndexFunc(sources, func(s Source) bool { return s.Resource == r.Name })
		if i < 0 || r.Ref.Kind == "" || slices.ContainsFunc(sources, func(s Source) bool { return dependsOn(r, s, xr) }) {
			continue
		}
		if strings.HasPrefix(r.Name, "#") {
			return nil, errors.New("the Composition has templates without a name: name every one")
		}
		look := im.findObject
		if sources[i].External {
			look = im.findExternal
		}
		f, err := look(ctx, sources[i], r, xr)
		if err != nil {
			return nil, errors.Errorf("cannot import resource %q: %s", r.Name, xr.Redact(err.Error()))
		}
		if slices.ContainsFunc(im.found, func(other foundSource) bool { return other.ref().ID() == f.ref().ID() }) {
			return nil, errors.Errorf("two resources would both be %s: name it once", f.ref())
		}
		im.found = append(im.found, f)
		return slices.Delete(slices.Clone(sources), i, i+1), nil
	}
	return nil, whyNotRendered(xr, sources[0].Resource)
}

// dependsOn reports whether r has the name of another source's object, which the import may change. It is false for two
// that name each other.
func dependsOn(r *render.Resource, s Source, xr *render.Composite) bool {
	i := slices.IndexFunc(xr.Resources, func(other *render.Resource) bool { return other.Name == s.Resource })
	return i >= 0 && xr.Resources[i] != r && hasValue(parametersOf(r.Intent), xr.Resources[i].Ref.Name) &&
		!hasValue(parametersOf(xr.Resources[i].Intent), r.Ref.Name)
}

// hasValue reports whether a JSON value holds the text, as a whole string.
func hasValue(value any, text string) bool {
	return object.AnyString(value, false, func(s string) bool { return s == text })
}

func whyNotRendered(xr *render.Composite, name string) error {
	if reason, withheld := xr.Withheld[name]; withheld {
		return errors.Errorf("resource %q cannot be rendered yet: %s. Import what it waits for too", name, reason)
	}
	names := slices.Collect(maps.Keys(xr.Withheld))
	for _, r := range xr.Resources {
		switch {
		case r.Name == name:
			return errors.Wrapf(cmp.Or(r.Err, errors.New("it is part of a cycle")), "cannot render resource %q", name)
		case r.Nested != nil && strings.HasPrefix(name, r.Name+"/"):
			return errors.Errorf("%q is a resource of a nested composite, which cannot import", name)
		}
		names = append(names, r.Name)
	}
	return errors.Errorf("Composition %q renders no resource %q for this claim: use %s",
		xr.Composition, name, text.Series(text.Unique(names), "or", len(names)))
}

// marks returns the patch by which an object names the composite.
func (im *Import) marks(f foundSource) Object {
	claim, how := object.KeyOf(im.claim), importedObject
	if f.External {
		how = importedExternal
	}
	return Object{"metadata": Object{
		"labels": Object{
			object.LabelComposite:      im.rootName(),
			object.LabelClaimNamespace: claim.Namespace, object.LabelClaimName: claim.Name,
		},
		"annotations": Object{object.AnnotationResourceName: f.Resource, object.AnnotationImported: how},
	}}
}

func (im *Import) rootName() string {
	xr := im.composite
	if xr == nil {
		xr = im.unfinished
	}
	return cmp.Or(object.Label(xr, object.LabelComposite), im.xr.Name)
}

func (im *Import) isMarked(obj Object, resource string) bool {
	return object.Imported(obj) && object.Label(obj, object.LabelComposite) == im.rootName() &&
		object.Annotation(obj, object.AnnotationResourceName) == resource
}

// record returns the patch by which a composite names the objects that were found.
func (im *Import) record(xr Object) Object {
	names, refs := map[string]string{}, slices.Clone(object.Slice(xr, "spec", object.FieldResourceRefs))
	maps.Copy(names, inventory.RecordedNames(object.AsComposite(xr)))
	for _, f := range im.found {
		if names[f.Resource] != f.ref().ID() {
			names[f.Resource], refs = f.ref().ID(), append(refs, f.ref().Value())
		}
	}
	note, _ := json.Marshal(names) //nolint:errchkjson // Texts always encode.
	return Object{
		"metadata": Object{"annotations": Object{object.AnnotationResources: string(note)}},
		"spec":     Object{object.FieldResourceRefs: refs},
	}
}

// recordedRefs returns a composite's resources by name.
func recordedRefs(obj Object) map[string]object.Ref {
	xr, refs := object.AsComposite(obj), map[string]object.Ref{}
	for name, id := range inventory.RecordedNames(xr) {
		for _, ref := range xr.ResourceRefs() {
			if ref.ID() == id {
				refs[name] = ref
			}
		}
	}
	return refs
}

// externalName takes the object's own name where there is no external name, as providers do.
func externalName(obj Object) string {
	return cmp.Or(object.Annotation(obj, meta.AnnotationKeyExternalName), object.KeyOf(obj).Name)
}
