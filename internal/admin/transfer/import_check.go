package transfer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/preview/plan"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// findObject looks for an object of the resource's kind. Its namespace defaults to the template's.
func (im *Import) findObject(
	ctx context.Context, s Source, r *render.Resource, _ *render.Composite,
) (foundSource, error) {
	ref := r.Ref
	kind, _ := im.kinds.Find(ref.GVK())
	namespace, name, qualified := strings.Cut(s.Name, "/")
	switch ref.Name = s.Name; {
	case qualified && !kind.Namespaced:
		return foundSource{}, errors.Errorf("kind %s has no namespace: give only a name", ref.Kind)
	case qualified:
		ref.Namespace, ref.Name = namespace, name
	case kind.Namespaced && ref.Namespace == "":
		return foundSource{}, errors.Errorf("kind %s is namespaced: give NAMESPACE/NAME", ref.Kind)
	}
	obj, err := im.require(ctx, ref)
	if err != nil {
		return foundSource{}, err
	}
	if im.isMarked(obj, object.Annotation(obj, object.AnnotationResourceName)) && controllerOf(obj) == "" {
		return foundSource{Source: s, current: obj}, nil // An interrupted run has checked it.
	}
	if why := whyTaken(obj); why != "" {
		return foundSource{}, errors.Errorf("%s %s", ref, why)
	}
	return foundSource{Source: s, current: obj}, nil
}

// whyTaken says why an object is not free to be imported, or returns "".
func whyTaken(obj Object) string {
	switch owner := metav1.GetControllerOf(wrap(obj)); {
	case owner != nil:
		return "is controlled by " + owner.Kind + " " + owner.Name + ", and only an object without a controller is free"
	case object.IsDeleting(obj):
		return "is being deleted"
	case claimOf(obj).Name != "" && object.Label(obj, object.LabelClaimName) != "":
		return "is the composite of " + claimOf(obj).String()
	case object.Annotation(obj, object.AnnotationResourceName) != "":
		return "is marked as a resource of composite " + object.Label(obj, object.LabelComposite) +
			". If that is gone for good, remove the annotation " + object.AnnotationResourceName
	}
	return ""
}

// judge fills in the Preview from the render that has every source.
func (im *Import) judge(ctx context.Context, c *plan.Comparison) error {
	im.review(c)
	// The claim's own composite and what it creates anew are as for any claim.
	im.Changes = slices.DeleteFunc(im.Changes, func(c plan.Change) bool { return c.Resource == "" })
	for i, change := range im.Changes {
		if change.Action == plan.Create {
			im.Changes[i].Fields, im.Changes[i].Message = nil, "it is created, since nothing is imported for it"
		}
	}
	if im.exists {
		im.step("%s exists, and keeps its present spec.", object.RefTo(im.claim))
	} else {
		im.step("Create %s.", object.RefTo(im.claim))
	}
	rendered := maps.Collect(c.After.AllResources())
	for _, f := range im.found {
		if f.External {
			im.step("Import the external resource %q as %s (%s).", f.Name, f.Resource, f.ref())
		} else {
			im.step("Import %s as %s.", f.ref(), f.Resource)
		}
		im.warnOf(f)
		im.checkUsesOfName(f, c.After)
		if r := rendered[f.Resource]; r != nil && r.Err == nil && r.Ref.ID() != f.ref().ID() {
			im.refuse("resource %q would be %s, and not %s", f.Resource, r.Ref, f.ref())
		} else if r != nil {
			if err := im.warnOfSecret(ctx, f, r.Intent); err != nil {
				return err
			}
		}
	}
	im.step("From then on, deleting the claim deletes what it has imported.")
	return nil
}

func (im *Import) warnOf(f foundSource) {
	if key := object.DeploymentToolKey(f.current); key != "" && !f.External {
		im.warn("a deployment tool manages %s, as %s shows. Have it let go without pruning, "+
			"or it will undo Tenon's changes or delete the object", f.ref(), key)
	}
	if len(f.unreported) > 0 {
		im.warn("the provider does not report %s of %q, so the present values may differ",
			text.Series(f.unreported, "and", len(f.unreported)), f.Name)
	}
}

// checkUsesOfName finds where the Composition takes an object's name for its external name, which now differs. That is
// certain only where the name would overwrite the external name, since another resource may have the same.
func (im *Import) checkUsesOfName(f foundSource, xr *render.Composite) {
	const fix = "have it read the annotation " + meta.AnnotationKeyExternalName
	name, external := f.ref().Name, externalName(f.current)
	if name == external {
		return
	}
	var users []string
	for _, r := range xr.Resources {
		parameters := withoutReferences(r.Intent)
		for _, field := range slices.Sorted(maps.Keys(parameters)) {
			if parameters[field] == name && parametersOf(r.Existing)[field] == external {
				im.refuse("the Composition would replace %q with the name of %s, in spec.%s.%s of %s: %s",
					external, f.ref(), fieldParameters, field, r.Name, fix)
			}
		}
		if hasValue(parameters, name) {
			users = append(users, "resource "+r.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(xr.ConnectionDetails)) {
		if string(xr.ConnectionDetails[key]) == name {
			users = append(users, "connection detail "+key)
		}
	}
	if len(users) > 0 {
		im.warn("the Composition puts the name of %s in %s. If it means %q, %s",
			f.ref(), text.Series(users, "and", len(users)), external, fix)
	}
}

func withoutReferences(intent Object) Object {
	parameters := object.Without(parametersOf(intent))
	maps.DeleteFunc(parameters, func(name string, _ any) bool { return isReference(name) })
	return parameters
}

// warnOfSecret warns if a provider is to write a connection Secret that does not exist.
func (im *Import) warnOfSecret(ctx context.Context, f foundSource, intent Object) error {
	key, named := object.SecretRef(intent)
	if !named {
		return nil
	}
	secret, err := im.get(ctx, secretAt(key))
	if secret == nil && err == nil {
		im.warn("the connection Secret of %s, %s, does not exist. A provider cannot read a password back, and some set "+
			"a new one. To keep the present one, first create that Secret with the type connection.crossplane.io/v1alpha1",
			f.Resource, key)
	}
	return err
}
