package inventory

import (
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// ReadQuery returns the query for what a step of a composite's pipeline asks for.
func ReadQuery(xr object.Composite, s step.Selector) (cluster.Query, error) {
	namespace, err := readNamespace(xr, s)
	q := cluster.Query{GVK: schema.FromAPIVersionAndKind(s.APIVersion, s.Kind), Namespace: namespace}
	if err != nil {
		return q, err
	}
	if !cluster.ValidKey(types.NamespacedName{Namespace: q.Namespace}) {
		return q, errors.Errorf("%q is not a valid namespace", q.Namespace)
	}
	if s.Name != "" {
		q.Fields = fields.OneTermEqualSelector("metadata.name", s.Name).String()
		return q, nil
	}
	// Validation keeps a value from being read as more of the selector.
	selector, err := labels.ValidatedSelectorFromSet(s.Labels)
	if err != nil {
		return q, errors.Wrapf(err, "cannot select %s by label", s.Kind)
	}
	q.Labels = selector.String()
	return q, nil
}

// readNamespace returns the namespace in which a step of a composite may read.
func readNamespace(xr object.Composite, s step.Selector) (string, error) {
	ours := xr.GetNamespace()
	if ours == "" || s.Credential {
		return s.Namespace, nil
	}
	if s.Namespace != "" && s.Namespace != ours {
		return "", errors.Errorf("a composite in namespace %s cannot read %s in namespace %s: "+
			"read from its own, or use an XRD of scope Cluster", ours, s.Kind, s.Namespace)
	}
	return ours, nil
}
