package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// checkDefinition judges an edit of an XRD as the engine does.
func (p *planner) checkDefinition(ctx context.Context, kindList *kinds.Cluster, e *edit) error {
	doc, err := kinds.Decode[v1.CompositeResourceDefinition](kindList, document(e.merged))
	if err != nil {
		return err
	}
	def := doc.Value
	if problems, _ := xrd.Problems(def); len(problems) > 0 {
		e.refuse("it is not valid: " + xrd.Summary(problems))
		return nil
	}
	hold, err := serving.Review(ctx, p.readCRD, p.listStored, def)
	if err != nil || hold.Empty() {
		return errors.Wrapf(err, "cannot check XRD %s against the stored objects", def.Name)
	}
	e.Breaking = &Breaking{
		Changes: refsOf(hold.Changes), Allowed: hold.Allows(def.Annotations[breaking.AnnotationAllow]),
		Override: breaking.AnnotationAllow + "=" + hold.Consent(),
	}
	for _, line := range hold.Lines() {
		e.Messages = append(e.Messages, "breaking: "+line)
	}
	if e.Breaking.Allowed {
		e.Messages = append(e.Messages, fmt.Sprintf("its annotation %s lets this through", breaking.AnnotationAllow))
	} else {
		e.refuse("the edit would be held back: " + strings.Join(hold.Fixes(), "; ") + "; or annotate the XRD with " +
			e.Breaking.Override)
	}
	return nil
}

func refsOf(changes breaking.Changes) map[string][]kube.Ref {
	hurt := map[string][]kube.Ref{}
	for change, refs := range changes {
		for _, ref := range refs {
			hurt[change] = append(hurt[change], kube.Ref(ref))
		}
	}
	return hurt
}

func (p *planner) readCRD(ctx context.Context, name string, into *extv1.CustomResourceDefinition) error {
	return p.cluster.client.Typed.Get(ctx, types.NamespacedName{Name: name}, into)
}

func (p *planner) listStored(
	ctx context.Context, resource schema.GroupVersionResource, o metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	return p.cluster.client.Dynamic.Resource(resource).List(ctx, o)
}

// outOfService reports whether a live XRD says that it is not served as it is.
func outOfService(xrd Object) bool {
	return object.ConditionOf(xrd, string(v1.TypeEstablished)).Status == object.False
}

// inService replaces each XRD whose last edit is held back or refused with the
// definition that the engine goes by.
func (p *planner) inService(ctx context.Context, platform []manifest.Document) error {
	for i, doc := range platform {
		if doc.Object.GroupVersionKind().GroupKind() != kinds.XRDKind || !outOfService(doc.Object.Object) {
			continue
		}
		xrd := &v1.CompositeResourceDefinition{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(doc.Object.Object, xrd); err != nil {
			return errors.Wrapf(err, "cannot read XRD %s", doc.Object.GetName())
		}
		served, err := serving.InService(ctx, p.readCRD, xrd)
		if err != nil {
			return err
		}
		obj, err := runtime.DefaultUnstructuredConverter.ToUnstructured(served)
		if err != nil {
			return errors.Wrapf(err, "cannot encode XRD %s", xrd.Name)
		}
		platform[i] = document(obj)
	}
	return nil
}
