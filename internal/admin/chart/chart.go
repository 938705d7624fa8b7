// Package chart renders Tenon's Helm chart without Helm.
package chart

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/cluster"
	"github.com/tenon-dev/tenon/internal/core/version"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// DefaultNamespace is where Tenon is installed unless told otherwise.
const DefaultNamespace = "tenon-system"

// kindOrder puts what an object needs before it. Other kinds come last, since
// they are the ones that a cluster may lack.
var kindOrder = []string{
	"Namespace", "CustomResourceDefinition", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ServiceAccount", "ConfigMap", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
	"Service", "PodDisruptionBudget", "Deployment",
}

// Render returns what `helm template` would, in an order that can be applied.
// The values, which may be nil, are merged into the chart's and checked by its schema.
func Render(namespace string, values map[string]any) ([]*unstructured.Unstructured, error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, errors.Errorf("%q is not a valid namespace: use up to 63 lower-case letters, digits and hyphens",
			namespace)
	}
	values, err := withDefaults(values)
	if err != nil {
		return nil, err
	}
	objects, err := execute(map[string]any{
		"Values":  values,
		"Release": map[string]any{"Name": "tenon", "Namespace": namespace},
		"Chart":   map[string]any{"Name": "tenon", "AppVersion": version.Release()},
		"Files":   files{},
	})
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rank(a), rank(b)) })
	return objects, err
}

func rank(o *unstructured.Unstructured) int {
	if at := slices.Index(kindOrder, o.GetKind()); at >= 0 {
		return at
	}
	return len(kindOrder)
}

func execute(data map[string]any) ([]*unstructured.Unstructured, error) {
	t := template.New("chart").Option("missingkey=zero")
	if _, err := t.Funcs(functions(t)).ParseFS(cluster.Chart, "chart/templates/*"); err != nil {
		return nil, errors.Wrap(err, "cannot parse the chart")
	}
	names, err := fs.Glob(cluster.Chart, "chart/templates/*.yaml")
	if err != nil {
		return nil, errors.Wrap(err, "cannot list the chart's templates")
	}
	var objects []*unstructured.Unstructured
	for _, name := range names {
		var text strings.Builder
		if err := t.ExecuteTemplate(&text, path.Base(name), data); err != nil {
			return nil, explain(err)
		}
		documents, err := manifest.Reader{}.Parse(name, strings.NewReader(text.String()))
		if err != nil {
			return nil, errors.Wrap(err, "the chart rendered invalid YAML")
		}
		for _, d := range documents {
			objects = append(objects, d.Object)
		}
	}
	return objects, nil
}

// explain drops the template's position from an error that is about the user's values.
func explain(err error) error {
	var refused refusalError
	if errors.As(err, &refused) {
		return refused
	}
	return errors.Wrap(err, "cannot render the chart")
}

// Namespace returns what `helm install --create-namespace` makes. The chart has
// none, so that `helm uninstall` cannot delete other objects in the namespace.
func Namespace(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{
		Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}},
	}
}
