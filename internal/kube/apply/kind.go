package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

const (
	definedKindTimeout = time.Minute
	otherKindTimeout   = 10 * time.Second
)

// A definition is the CRD, XRD or MRD that defines a kind, with the condition that is
// True once the kind is served.
type definition struct {
	manifest.Document
	condition string
}

func findDefinition(kind schema.GroupKind, docs []manifest.Document) *definition {
	for _, doc := range docs {
		own := doc.Object.GroupVersionKind().GroupKind()
		if (own != crdKind && own != xrdKind && own != mrdKind) ||
			object.String(doc.Object.Object, "spec", "group") != kind.Group {
			continue
		}
		spec := object.Map(doc.Object.Object, "spec")
		main, claim := object.String(spec, "names", "kind"), object.String(spec, "claimNames", "kind")
		isClass := spec["offerClasses"] == true && (kind.Kind == main+"Class" || kind.Kind == claim+"Class")
		switch {
		case kind.Kind == main:
			return &definition{Document: doc, condition: "Established"}
		case kind.Kind == claim, isClass:
			return &definition{Document: doc, condition: "Offered"}
		}
	}
	return nil
}

var errUndefined = errors.New("the server lacks its kind, and no CRD, XRD or package among the files defines it")

// awaitKind waits until the server has the kind of one of the documents. For an
// optional document whose kind nothing defines, it returns errUndefined at once.
func (c *Client) awaitKind(
	ctx context.Context, doc manifest.Document, all []manifest.Document, optional bool,
) (kube.Kind, error) {
	gvk := doc.Object.GroupVersionKind()
	if kind, ok := c.kinds[gvk]; ok {
		return kind, nil
	}
	def := findDefinition(gvk.GroupKind(), all)
	if def == nil && c.hasPackages {
		var err error
		if def, err = c.findInstalled(ctx, gvk.GroupKind()); err != nil {
			return kube.Kind{}, err
		}
	}
	if def == nil && optional {
		kind, err := c.lookUp(ctx, gvk)
		if errors.As(err, new(*kube.NotServedError)) {
			err = errUndefined
		}
		return kind, err
	}
	timeout := cmp.Or(c.options.KindTimeout, definedKindTimeout)
	if def == nil {
		timeout = cmp.Or(c.options.KindTimeout, otherKindTimeout)
	}

	// Requests use the caller's context, so that the last one says what is
	// missing rather than that time ran out.
	var kind kube.Kind
	var pending error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (bool, error) {
		if pending = c.checkDefinition(ctx, def); pending == nil {
			kind, pending = c.lookUp(ctx, gvk)
		}
		return pending == nil, nil
	})
	if ctx.Err() != nil {
		return kube.Kind{}, ctx.Err()
	}
	if err != nil {
		return kube.Kind{}, errors.Wrapf(pending, "gave up after %s", timeout)
	}
	return kind, nil
}

// checkDefinition fails until a definition's latest edit is in effect. Before
// that, a field that the edit adds would be dropped as unknown.
func (c *Client) checkDefinition(ctx context.Context, def *definition) error {
	if def == nil {
		return nil
	}
	var live *unstructured.Unstructured
	kind, err := c.lookUp(ctx, def.Object.GroupVersionKind())
	if err == nil {
		live, err = c.kube.Resource(kind, "").Get(ctx, def.Object.GetName(), metav1.GetOptions{})
	}
	if err != nil {
		return errors.Wrapf(err, "cannot read its definition, %s", def)
	}
	if object.String(live.Object, "spec", "state") == string(v1alpha1.Inactive) {
		return errors.Errorf("its definition, %s, is not active: add it to an activation policy's spec.activate", def)
	}
	if !holds(live, def.condition) {
		return errors.Errorf("its definition, %s, is not %s: %s", def, def.condition, explain(live, def.condition))
	}
	return nil
}

func (c *Client) lookUp(ctx context.Context, gvk schema.GroupVersionKind) (kube.Kind, error) {
	if kind, ok := c.kinds[gvk]; ok {
		return kind, nil
	}
	kind, err := c.kube.ServedKind(ctx, gvk)
	if errors.As(err, new(*kube.NotServedError)) {
		return kind, fmt.Errorf("%w: check the spelling, or apply its CRD, XRD or package too", err)
	}
	if err == nil {
		c.kinds[gvk] = kind
	}
	return kind, err
}
