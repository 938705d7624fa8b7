package breaking

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// maxNamed is how many objects the description of a change names.
const maxNamed = 5

// Changes holds the objects that are hurt, by what hurts them.
type Changes map[string][]object.Ref

// Lines describes each change, with the first of its objects, in a stable order.
func (c Changes) Lines() []string {
	var lines []string
	for _, change := range slices.Sorted(maps.Keys(c)) {
		var names []string
		for _, ref := range c[change] {
			names = append(names, ref.String())
		}
		slices.Sort(names)
		names = text.Abridge(slices.Compact(names), maxNamed)
		lines = append(lines, change+", which hurts "+strings.Join(names, ", "))
	}
	return lines
}

// Scan adds what would come of giving a live CRD a new spec. It lists objects
// only if the edit touches a version at which they are, or will be, stored.
func (c Changes) Scan(
	ctx context.Context, list Lister, live *extv1.CustomResourceDefinition, spec extv1.CustomResourceDefinitionSpec,
) error {
	next := &extv1.CustomResourceDefinition{Spec: spec}
	from, to := StorageVersion(live), StorageVersion(next)
	for _, version := range removedVersions(live, spec) {
		// Going back to an earlier storage version takes from nobody what they had then.
		if stored := live.Status.StoredVersions; slices.Contains(stored[:slices.Index(stored, version)], to) {
			continue
		}
		err := list.Each(ctx, live, from, func(obj *unstructured.Unstructured) error {
			c.add(obj, "stored version "+version+" is removed")
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, version := range live.Status.StoredVersions {
		if apihelpers.HasServedCRDVersion(live, version) {
			if err := c.compare(ctx, list, live, version, schemaOf(next, version)); err != nil {
				return err
			}
		}
	}
	// Without a webhook, objects move to the new storage version as they are.
	if from == to || xrd.HasWebhook(spec.Conversion) {
		return nil
	}
	return c.compare(ctx, list, live, from, schemaOf(next, to))
}

func (c Changes) compare(
	ctx context.Context, list Lister, live *extv1.CustomResourceDefinition, version string, is *extv1.JSONSchemaProps,
) error {
	was := schemaOf(live, version)
	if is == nil || was == nil || equality.Semantic.DeepEqual(was, is) {
		return nil
	}
	before, err := newValidator(was)
	if err != nil {
		return err
	}
	after, err := newValidator(is)
	if err != nil {
		return err
	}
	return list.Each(ctx, live, version, func(obj *unstructured.Unstructured) error {
		c.add(obj, newProblems(ctx, before, after, obj.Object)...)
		return nil
	})
}

func (c Changes) add(obj *unstructured.Unstructured, changes ...string) {
	for _, change := range changes {
		c[change] = append(c[change], object.RefTo(obj.Object))
	}
}

// removedVersions returns the versions at which objects may be stored, and which the new
// spec does not have.
func removedVersions(live *extv1.CustomResourceDefinition, spec extv1.CustomResourceDefinitionSpec) []string {
	return slices.DeleteFunc(slices.Clone(live.Status.StoredVersions), func(version string) bool {
		return slices.ContainsFunc(spec.Versions,
			func(v extv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	})
}

// StorageVersion returns the version at which a valid CRD's objects are written.
func StorageVersion(crd *extv1.CustomResourceDefinition) string {
	version, _ := apihelpers.GetCRDStorageVersion(crd)
	return version
}

func schemaOf(crd *extv1.CustomResourceDefinition, version string) *extv1.JSONSchemaProps {
	v, err := apihelpers.GetSchemaForVersion(crd, version)
	if err != nil || v == nil {
		return nil
	}
	return v.OpenAPIV3Schema
}

// RemovedFromSpec returns the changes by which objects lose a field of their spec.
func (c Changes) RemovedFromSpec() Changes {
	removed := maps.Clone(c)
	maps.DeleteFunc(removed, func(change string, _ []object.Ref) bool {
		return !strings.HasPrefix(change, "spec.") || !strings.HasSuffix(change, isRemoved)
	})
	return removed
}
