package breaking

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// ScanConversions takes every object of a live CRD to each version that the next one serves, and back. It adds those
// that do not convert, do not come back as they were, would read differently than they do now, or do not fit a new
// storage version. It does nothing unless Tenon converts one of the two CRDs.
func (c Changes) ScanConversions(ctx context.Context, list Lister, live, next *extv1.CustomResourceDefinition) error {
	was, err := convert.For(live)
	if err != nil {
		return err
	}
	is, err := convert.For(next)
	if err != nil || was == nil && is == nil {
		return err
	}
	from, to := StorageVersion(live), StorageVersion(next)
	before, err := newValidator(schemaOf(live, from))
	if err != nil {
		return err
	}
	after, err := newValidator(schemaOf(next, to))
	if err != nil {
		return err
	}
	return list.Each(ctx, live, from, func(obj *unstructured.Unstructured) error {
		for _, v := range next.Spec.Versions {
			if !v.Served || v.Name == from {
				continue
			}
			converted, notes := convertWith(is, obj.Object, v.Name)
			found := lossesOf(notes, v.Name, v.Name == to)
			// What the CRD does already is not held against an edit.
			if apihelpers.HasServedCRDVersion(live, v.Name) {
				now, known := convertWith(was, obj.Object, v.Name)
				found = slices.DeleteFunc(found, func(loss string) bool {
					return slices.Contains(lossesOf(known, v.Name, false), loss)
				})
				for _, path := range differing(object.Map(now, "spec"), object.Map(converted, "spec"), "spec") {
					found = append(found, path+" gets another value in "+v.Name)
				}
			}
			if v.Name == to && is != nil {
				old := before.problems(ctx, obj.Object)
				found = append(found, slices.DeleteFunc(after.problems(ctx, converted), func(problem string) bool {
					return slices.Contains(old, problem)
				})...)
			}
			c.add(obj, found...)
		}
		return nil
	})
}

// ScanPolicies adds the ClaimPolicies whose rules would miss a field. They see a claim at the storage version, so this
// happens when that changes.
func (c Changes) ScanPolicies(ctx context.Context, list Lister, live, next *extv1.CustomResourceDefinition) error {
	from, to := StorageVersion(live), StorageVersion(next)
	converter, err := convert.For(next)
	if err != nil || converter == nil || from == to {
		return err
	}
	all, err := list(ctx, v1alpha1.GroupVersion.WithResource("claimpolicies"), metav1.ListOptions{})
	if err != nil {
		return errors.Wrap(err, "cannot list claimpolicies")
	}
	for _, u := range all.Items {
		source := &v1alpha1.ClaimPolicy{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, source); err != nil {
			return errors.Wrapf(err, "cannot decode ClaimPolicy %s", u.GetName())
		}
		p := policy.Compile(source)
		if !p.ListsKind(schema.GroupKind{Group: live.Spec.Group, Kind: live.Spec.Names.Kind}) {
			continue
		}
		for _, path := range p.FieldsReadAtOneVersion() {
			if converter.Alters(from, to, path) {
				c.add(&u, "a rule reads "+strings.Join(path, ".")+", which is otherwise in "+to+
					", and does not test object.apiVersion")
			}
		}
	}
	return nil
}

// convertWith takes a nil Converter, with which an object is the same at every version.
func convertWith(c *convert.Converter, obj map[string]any, version string) (map[string]any, convert.Notes) {
	if c == nil {
		return obj, convert.Notes{}
	}
	converted, notes, err := c.Convert(obj, version)
	if err != nil {
		return obj, convert.Notes{Failures: []string{err.Error()}}
	}
	return converted, notes
}

// lossesOf counts a field that a version lacks only if objects are to be stored at it. A change may be missing.
func lossesOf(notes convert.Notes, version string, stored bool) []string {
	losses := slices.Clone(notes.Failures)
	for _, path := range notes.Changed {
		losses = append(losses, path+" does not come back from "+version+" as it was")
	}
	for i := 0; stored && len(notes.Failures) == 0 && i < len(notes.Dropped); i++ {
		losses = append(losses, notes.Dropped[i]+" has no place in "+version)
	}
	return losses
}

// differing returns the paths of the values in was that is has otherwise, or not at all.
func differing(was, is map[string]any, at string) []string {
	var paths []string
	for name, value := range was {
		inner, isObject := value.(map[string]any)
		switch {
		case name == convert.FieldOtherVersions:
		case isObject:
			paths = append(paths, differing(inner, object.Map(is, name), at+"."+name)...)
		case !fieldset.Equal(value, is[name]):
			paths = append(paths, at+"."+name)
		}
	}
	return paths
}

// ScanCompositions adds the composites of a live CRD whose Composition, or whose revision of it, could no longer render
// them after an edit of the XRD. Only versions that are converted can make that so.
func (c Changes) ScanCompositions(
	ctx context.Context, list Lister, live *extv1.CustomResourceDefinition, def *v1.CompositeResourceDefinition,
) error {
	converted := len(convert.Recorded(live)) > 0 || def.Spec.DeclaresChanges()
	if !converted && !xrd.HasWebhook(def.Spec.Conversion) {
		return nil
	}
	served, err := xrd.AsServed(def, live)
	if err != nil {
		return err
	}
	// problem says what the edit does to a Composition or a revision, or nothing.
	problem := func(u unstructured.Unstructured) string {
		ref, _ := object.RefAt(u.Object, "spec", "compositeTypeRef")
		works := func(d *v1.CompositeResourceDefinition) bool {
			return xrd.CheckCompositeType(&d.Spec, v1.TypeReferenceTo(d.CompositeGVK()), v1.TypeReferenceTo(ref.GVK())) == nil
		}
		switch listed := func(v v1.CompositeResourceDefinitionVersion) bool { return v.Name == ref.GVK().Version }; {
		case !works(served):
		case converted && !slices.ContainsFunc(def.Spec.Versions, listed):
			return u.GetKind() + " " + u.GetName() + " is for version " + ref.GVK().Version + ", which is not listed"
		case !works(def) && u.GetKind() == v1.CompositionGVK.Kind:
			return "Composition " + u.GetName() + " names a version that the webhook converts to other fields"
		}
		return ""
	}
	var problems [2]map[string]string
	for i, resource := range []string{"compositions", "compositionrevisions"} {
		all, err := list(ctx, v1.GroupVersion.WithResource(resource), metav1.ListOptions{})
		if err != nil {
			return errors.Wrapf(err, "cannot list %s", resource)
		}
		problems[i] = map[string]string{}
		for _, u := range all.Items {
			if p := problem(u); p != "" {
				problems[i][u.GetName()] = p
			}
		}
	}
	if len(problems[0])+len(problems[1]) == 0 {
		return nil
	}
	return list.Each(ctx, live, StorageVersion(live), func(obj *unstructured.Unstructured) error {
		choice := object.Composite{Unstructured: obj, Modern: def.EffectiveScope() != v1.ScopeLegacyCluster}.Choice()
		if p := cmp.Or(problems[0][choice.Composition], problems[1][choice.Revision]); p != "" {
			c.add(obj, p)
		}
		return nil
	})
}
