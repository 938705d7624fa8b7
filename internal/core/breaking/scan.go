package breaking

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/tenon-dev/tenon/internal/core/object"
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
		if names = slices.Compact(names); len(names) > maxNamed {
			names = append(names[:maxNamed], "and "+strconv.Itoa(len(names)-maxNamed)+" more")
		}
		lines = append(lines, change+", which hurts "+strings.Join(names, ", "))
	}
	return lines
}

// Scan adds what would come of giving a live CRD a new spec. It lists objects
// only if the edit touches a version at which they are, or will be, stored.
func (c Changes) Scan(ctx context.Context, client dynamic.Interface, live *extv1.CustomResourceDefinition, spec extv1.CustomResourceDefinitionSpec) error {
	next := &extv1.CustomResourceDefinition{Spec: spec}
	from, to := StorageVersion(live), StorageVersion(next)
	for _, version := range retired(live, spec) {
		// Going back to an earlier storage version takes from nobody what they had then.
		if stored := live.Status.StoredVersions; slices.Contains(stored[:slices.Index(stored, version)], to) {
			continue
		}
		err := Each(ctx, client, live, from, func(obj *unstructured.Unstructured) error {
			c.add(obj, "stored version "+version+" is removed")
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, version := range live.Status.StoredVersions {
		if apihelpers.HasServedCRDVersion(live, version) {
			if err := c.compare(ctx, client, live, version, schemaOf(next, version)); err != nil {
				return err
			}
		}
	}
	// Without a webhook, objects move to the new storage version as they are.
	if from == to || xrd.HasWebhook(spec.Conversion) {
		return nil
	}
	return c.compare(ctx, client, live, from, schemaOf(next, to))
}

func (c Changes) compare(ctx context.Context, client dynamic.Interface, live *extv1.CustomResourceDefinition, version string, is *extv1.JSONSchemaProps) error {
	was := schemaOf(live, version)
	if is == nil || was == nil || equality.Semantic.DeepEqual(was, is) {
		return nil
	}
	before, err := newJudge(was)
	if err != nil {
		return err
	}
	after, err := newJudge(is)
	if err != nil {
		return err
	}
	return Each(ctx, client, live, version, func(obj *unstructured.Unstructured) error {
		c.add(obj, harms(ctx, before, after, obj.Object)...)
		return nil
	})
}

func (c Changes) add(obj *unstructured.Unstructured, changes ...string) {
	for _, change := range changes {
		c[change] = append(c[change], object.RefTo(obj.Object))
	}
}

// Each visits a CRD's objects, read from the server at one version.
func Each(ctx context.Context, client dynamic.Interface, crd *extv1.CustomResourceDefinition, version string, visit func(*unstructured.Unstructured) error) error {
	objects := client.Resource(schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural})
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) })
	pages.PageBufferSize = 1
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		obj, _ := o.(*unstructured.Unstructured)
		return visit(obj)
	})
	return errors.Wrapf(err, "cannot go through the objects of CRD %s", crd.Name)
}

// retired returns the versions at which objects may be stored, and which the new
// spec does not have.
func retired(live *extv1.CustomResourceDefinition, spec extv1.CustomResourceDefinitionSpec) []string {
	return slices.DeleteFunc(slices.Clone(live.Status.StoredVersions), func(version string) bool {
		return slices.ContainsFunc(spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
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
