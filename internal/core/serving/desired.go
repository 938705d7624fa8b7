package serving

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// Generating a CRD takes megabytes and many milliseconds, and each write to an
// XRD or a CRD starts a pass. matches remembers, by the CRD's UID, the versions of
// the CRD and of its XRD at which their specs were last found to agree.
var matches = lru.New(2048)

type match struct {
	versions versions
	metadata metav1.ObjectMeta
	warnings []string
}

type versions struct {
	role                         *Role
	xrd                          types.UID
	labels                       string
	xrdGeneration, crdGeneration int64
}

// Desired returns the CRD that the XRD asks for, and whether live, which may be nil,
// has that spec. The result may share values with live.
func (r *Role) Desired(
	xrd *v1.CompositeResourceDefinition, live *extv1.CustomResourceDefinition,
) (want *extv1.CustomResourceDefinition, warnings []string, current bool, err error) {
	if live == nil {
		want, warnings, err = r.describe(xrd)
		return want, warnings, false, err
	}
	now := versions{r, xrd.UID, labels.Set(xrd.Labels).String(), xrd.Generation, live.Generation}
	known, _ := matches.Get(live.UID)
	// The cache drops the schemas of a CRD that has lost its owner.
	if m, ok := known.(match); ok && m.versions == now && metav1.IsControlledBy(live, xrd) {
		return &extv1.CustomResourceDefinition{ObjectMeta: *m.metadata.DeepCopy(), Spec: live.Spec}, m.warnings, true, nil
	}
	if want, warnings, err = r.describe(xrd); err != nil {
		return nil, nil, false, err
	}
	if current = equality.Semantic.DeepEqual(live.Spec, wantedSpec(want, live)); current {
		matches.Add(live.UID, match{now, *want.ObjectMeta.DeepCopy(), warnings})
	}
	return want, warnings, current, nil
}

// describe is generate, with a warning for each field that is lost between versions.
func (r *Role) describe(def *v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, []string, error) {
	crd, warnings, err := r.generate(def)
	if err == nil && r == Composite {
		warnings = append(warnings, xrd.Losses(&crd.Spec)...)
	}
	return crd, warnings, err
}

// Current reports whether the CRD's spec is what the XRD asks for.
func (r *Role) Current(xrd *v1.CompositeResourceDefinition, crd *extv1.CustomResourceDefinition) bool {
	_, _, current, _ := r.Desired(xrd, crd) // An XRD that is not valid asks for none.
	return current
}
