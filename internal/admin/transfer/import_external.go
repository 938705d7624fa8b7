package transfer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// The fields of a managed resource's spec.
const (
	fieldParameters     = "forProvider"
	fieldPolicies       = "managementPolicies"
	fieldProviderConfig = "providerConfigRef"
)

// cleanupTimeout bounds the deletion of a probe once the command has been told to stop.
const cleanupTimeout = 4 * time.Second

func parametersOf(obj Object) Object { return object.Map(obj, "spec", fieldParameters) }

// findExternal has the provider observe an external resource.
func (im *Import) findExternal(
	ctx context.Context, s Source, r *render.Resource, xr *render.Composite,
) (foundSource, error) {
	if r.Intent == nil {
		return foundSource{}, r.Err
	}
	kind, err := im.previewer.Kinds.Kind(r.Ref.GVK())
	if err != nil {
		return foundSource{}, err
	}
	schema := kind.Schema.Properties["spec"]
	if _, observes := schema.Properties[fieldPolicies]; !observes {
		return foundSource{}, errors.Errorf(
			"kind %s has no spec.%s, so nothing can observe %q without the risk of creating it. "+
				"Write an object for it, and import that with --object", r.Ref.Kind, fieldPolicies, s.Name)
	}
	f := foundSource{Source: s, observer: observerOf(r, xr, s.Name, &schema)}
	probe, err := im.probe(ctx, f, f.observer)
	if err != nil {
		return f, err
	}
	intent := object.CloneMap(r.Intent)
	kind.Default(intent)
	wanted := withoutReferences(intent)
	observed, _ := reported(wanted, object.Map(probe, "status", "atProvider")).(Object)
	maps.Copy(observed, im.lateInitialized(ctx, f, unreported(wanted, observed), schema.Properties[fieldParameters]))
	observed, _ = reported(wanted, observed).(Object)
	f.unreported = unreported(wanted, observed)
	if err := im.checkUnmanaged(ctx, f, patched(wanted, observed)); err != nil {
		return f, err
	}
	name, err := im.nameFor(ctx, s, r, xr)
	f.observer = object.WithMetadata(f.observer, map[string]string{"name": name})
	f.current = asObserved(intent, probe, observed, name)
	return f, err
}

// asObserved returns the managed resource that an intent would be if it had the observed parameters. Applying the
// intent to that changes what the provider would change.
func asObserved(intent, probe, observed Object, name string) Object {
	obj := object.WithAnnotation(object.CloneMap(intent), meta.AnnotationKeyExternalName, externalName(probe))
	parameters := object.Without(parametersOf(obj))
	maps.DeleteFunc(parameters, func(field string, _ any) bool { return !isReference(field) })
	maps.Copy(parameters, observed)
	object.Set(obj, parameters, "spec", fieldParameters)
	obj["metadata"], obj["status"] = object.Without(object.Map(obj, "metadata"), "ownerReferences"), probe["status"]
	object.Set(obj, wrap(probe).GetGeneration(), "metadata", "generation")
	return object.WithMetadata(obj, map[string]string{"name": name, "uid": string(uidOf(probe)), "resourceVersion": "1"})
}

// observerOf returns a managed resource, without a name, that observes what the template describes. It writes no
// Secret, and refers to nothing that the claim has yet to create.
func observerOf(r *render.Resource, xr *render.Composite, name string, schema *structuralschema.Structural) Object {
	parameters := object.CloneMap(parametersOf(r.Intent))
	dropReferences(parameters, func(field string, value any) bool {
		selector, _ := value.(Object)
		return strings.HasSuffix(field, "SecretRef") || selector["matchControllerRef"] == true ||
			slices.ContainsFunc(xr.Resources, func(other *render.Resource) bool { return hasValue(value, other.Ref.Name) })
	}, schema.Properties[fieldParameters])
	spec := Object{fieldPolicies: []any{"Observe"}, fieldParameters: parameters}
	if config := object.Value(r.Intent, "spec", fieldProviderConfig); config != nil {
		spec[fieldProviderConfig] = config
	}
	if _, has := schema.Properties["deletionPolicy"]; has {
		spec["deletionPolicy"] = "Orphan"
	}
	return object.WithMetadata(Object{
		"apiVersion": r.Ref.APIVersion, "kind": r.Ref.Kind, "spec": spec,
		"metadata": Object{"annotations": Object{meta.AnnotationKeyExternalName: name}},
	}, map[string]string{"namespace": r.Ref.Namespace})
}

func isReference(field string) bool {
	return strings.HasSuffix(field, "Ref") || strings.HasSuffix(field, "Refs") || strings.HasSuffix(field, "Selector")
}

// dropReferences removes the optional references that drop accepts, at any depth.
func dropReferences(value any, drop func(field string, value any) bool, schema structuralschema.Structural) {
	switch value := value.(type) {
	case Object:
		for field, inner := range value {
			if isReference(field) && drop(field, inner) && !isRequired(schema, field) {
				delete(value, field)
			}
			dropReferences(inner, drop, schema.Properties[field])
		}
	case []any:
		for _, item := range value {
			dropReferences(item, drop, *cmp.Or(schema.Items, &structuralschema.Structural{}))
		}
	}
}

func isRequired(schema structuralschema.Structural, field string) bool {
	return schema.ValueValidation != nil && slices.Contains(schema.ValueValidation.Required, field)
}

// probe creates an observer under a name of its own, returns it with its provider's report, and deletes it.
func (im *Import) probe(ctx context.Context, f foundSource, observer Object) (_ Object, err error) {
	name := "tenon-import-" + text.Digest(object.RefTo(im.claim).ID()+" "+f.Resource, 6)
	observer = object.WithMetadata(object.WithAnnotation(observer, object.AnnotationImported, importedProbe),
		map[string]string{"name": name})
	ref := object.RefTo(observer)
	if err := im.removeProbe(ctx, ref); err != nil {
		return nil, err
	}
	tried, err := im.save(ctx, observer, manager, metav1.DryRunAll)
	if err != nil {
		return nil, err
	}
	if !fieldset.Equal(object.Value(tried, "spec", fieldPolicies), object.Value(observer, "spec", fieldPolicies)) {
		return nil, errors.Errorf("the API server changes the spec.%s of a %s, so it would not only observe",
			fieldPolicies, ref.Kind)
	}
	defer func() {
		cleanup := ctx
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			cleanup, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
			defer cancel()
		}
		err = cmp.Or(err, im.removeProbe(cleanup, ref))
	}()
	if _, err := im.save(ctx, observer, manager); err != nil {
		return nil, err
	}
	probe, err := im.await(ctx, ref, func(probe Object) string {
		return unless(object.ConditionOf(probe, object.TypeSynced).Type != "", "it has no status. Is its provider running?")
	})
	if synced := object.ConditionOf(probe, object.TypeSynced); err == nil && synced.Status != object.True {
		return nil, errors.Errorf("the provider cannot observe the %s %q: %s", ref.Kind, f.Name, synced.Message)
	}
	return probe, err
}

func (im *Import) removeProbe(ctx context.Context, ref object.Ref) error {
	probe, err := im.get(ctx, ref)
	if object.Annotation(probe, object.AnnotationImported) != importedProbe {
		return err
	}
	return im.remove(ctx, probe)
}

// lateInitialized learns parameters that a provider leaves out of its status. It probes without them, and lets the
// provider fill them in. That changes only the probe. If it fails, the parameters stay unknown.
func (im *Import) lateInitialized(
	ctx context.Context, f foundSource, names []string, schema structuralschema.Structural,
) Object {
	names = slices.DeleteFunc(names, func(name string) bool {
		return isRequired(schema, name) || schema.Properties[name].Default.Object != nil
	})
	if len(names) == 0 {
		return nil
	}
	observer := object.CloneMap(f.observer)
	object.Set(observer, []any{"Observe", "LateInitialize"}, "spec", fieldPolicies)
	object.Set(observer, object.Without(parametersOf(observer), names...), "spec", fieldParameters)
	probe, _ := im.probe(ctx, f, observer)
	filled := object.Without(parametersOf(probe))
	maps.DeleteFunc(filled, func(name string, _ any) bool { return !slices.Contains(names, name) })
	return filled
}

// reported returns the part of an observed value that a wanted one has fields for.
func reported(wanted, observed any) any {
	switch wanted := wanted.(type) {
	case Object:
		from, _ := observed.(Object)
		out := Object{}
		for name := range wanted {
			if from[name] != nil {
				out[name] = reported(wanted[name], from[name])
			}
		}
		return out
	case []any:
		from, _ := observed.([]any)
		out := slices.Clone(from)
		for i := range min(len(wanted), len(out)) {
			out[i] = reported(wanted[i], out[i])
		}
		return out
	}
	return observed
}

// unreported returns the wanted parameters that were not observed, sorted.
func unreported(wanted, observed Object) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(name string) bool { return observed[name] != nil })
}

// checkUnmanaged refuses an external resource that a managed resource already stands for. One with the same name is
// another only if it differs in a text that was observed, such as a region.
func (im *Import) checkUnmanaged(ctx context.Context, f foundSource, observed Object) error {
	ref := object.RefTo(f.observer)
	kind, _ := im.kinds.Find(ref.GVK())
	all, err := im.client.List(ctx, kube.Query{Resource: kind.Resource})
	for _, u := range all {
		other := u.Object
		differs := externalName(other) != f.Name || providerConfig(other) != providerConfig(f.observer)
		for name, value := range parametersOf(other) {
			theirs, isText := value.(string)
			differs = differs || isText && observed[name] != nil && observed[name] != theirs
		}
		switch {
		case differs, object.Annotation(other, object.AnnotationImported) == importedProbe, im.isLeftover(other):
		case controllerOf(other) == "":
			return errors.Errorf("%s already stands for %q: import that with --object", object.RefTo(other), f.Name)
		default:
			return errors.Errorf("%s already stands for %q, and %s", object.RefTo(other), f.Name, whyTaken(other))
		}
	}
	return err
}

// providerConfig identifies the account that a managed resource is in.
func providerConfig(obj Object) object.Ref {
	config, _ := object.RefAt(obj, "spec", fieldProviderConfig)
	account := object.Ref{Name: cmp.Or(config.Name, "default")}
	if config.Kind == "ProviderConfig" {
		account.Namespace = object.KeyOf(obj).Namespace
	}
	return account
}

// nameFor names the managed resource. A template without an external name means the two names to be the same, and
// other templates may rely on that. So the object gets the external name, unless a reference has the template's.
func (im *Import) nameFor(ctx context.Context, s Source, r *render.Resource, xr *render.Composite) (string, error) {
	referenced := false
	for _, other := range xr.Resources {
		dropReferences(object.CloneMap(parametersOf(other.Intent)), func(field string, value any) bool {
			referenced = referenced || !strings.HasSuffix(field, "SecretRef") && hasValue(value, r.Ref.Name)
			return false
		}, structuralschema.Structural{})
	}
	// A generated name comes from a UID, and the composite has none yet.
	names := []string{r.Ref.Name}
	if object.String(r.Intent, "metadata", "generateName") != "" {
		names[0] = object.ComposedName(im.xr.Name+"-", "", s.Resource)
	}
	if !referenced && externalName(r.Intent) == r.Ref.Name && len(validation.IsDNS1123Subdomain(s.Name)) == 0 {
		names = slices.Insert(names, 0, s.Name)
	}
	ref := r.Ref
	for _, ref.Name = range names {
		if existing, err := im.get(ctx, ref); existing == nil || im.isLeftover(existing) {
			return ref.Name, err
		}
	}
	return "", errors.Errorf("%s already exists: import that with --object", ref)
}
