package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

const (
	definedKindTimeout = time.Minute
	otherKindTimeout   = 10 * time.Second
)

// A NotServedError means that the server does not have a document's kind.
type NotServedError struct{ Kind schema.GroupVersionKind }

func (e *NotServedError) Error() string {
	return fmt.Sprintf("the API server has no kind %s in %s: check the spelling, or apply its CRD or XRD too", e.Kind.Kind, e.Kind.GroupVersion())
}

// A Kind is what the server says about a kind of object.
type Kind struct {
	Resource   schema.GroupVersionResource
	Namespaced bool
	Categories []string
}

// IsClaim reports whether objects of this kind are claims.
func (k Kind) IsClaim() bool { return slices.Contains(k.Categories, "claim") }

// IsComposite reports whether objects of this kind are composites.
func (k Kind) IsComposite() bool { return slices.Contains(k.Categories, "composite") }

// A definition is the CRD or XRD that brings a kind, and the condition by which
// it says that it has.
type definition struct {
	manifest.Document
	condition string
}

func findDefinition(kind schema.GroupKind, docs []manifest.Document) *definition {
	for _, doc := range docs {
		own := doc.Object.GroupVersionKind().GroupKind()
		if (own != crdKind && own != xrdKind) || object.String(doc.Object.Object, "spec", "group") != kind.Group {
			continue
		}
		switch kind.Kind {
		case object.String(doc.Object.Object, "spec", "names", "kind"):
			return &definition{Document: doc, condition: "Established"}
		case object.String(doc.Object.Object, "spec", "claimNames", "kind"):
			return &definition{Document: doc, condition: "Offered"}
		}
	}
	return nil
}

func (c *Client) awaitKind(ctx context.Context, gvk schema.GroupVersionKind, docs []manifest.Document) (Kind, error) {
	if kind, ok := c.kinds[gvk]; ok {
		return kind, nil
	}
	def := findDefinition(gvk.GroupKind(), docs)
	timeout := cmp.Or(c.options.KindTimeout, definedKindTimeout)
	if def == nil {
		timeout = cmp.Or(c.options.KindTimeout, otherKindTimeout)
	}

	// Requests use the caller's context, so that the last one says what is
	// missing rather than that time ran out.
	var kind Kind
	var pending error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (bool, error) {
		if pending = c.checkDefinition(ctx, def); pending == nil {
			kind, pending = c.lookUp(ctx, gvk)
		}
		return pending == nil, nil
	})
	if ctx.Err() != nil {
		return Kind{}, ctx.Err()
	}
	if err != nil {
		return Kind{}, errors.Wrapf(pending, "gave up after %s", timeout)
	}
	return kind, nil
}

// checkDefinition fails until a definition's latest edit is in effect. Before
// that, a field that the edit adds would be dropped as unknown.
func (c *Client) checkDefinition(ctx context.Context, def *definition) error {
	if def == nil {
		return nil
	}
	live, err := c.get(ctx, referenceTo(def.Object))
	if err != nil {
		return errors.Wrapf(err, "cannot read its definition, %s", def)
	}
	if cond := conditionOf(live, def.condition); !cond.holds() {
		return errors.Errorf("its definition, %s, is not %s: %s", def, def.condition, explain(live, cond))
	}
	return nil
}

func (c *Client) lookUp(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	if kind, ok := c.kinds[gvk]; ok {
		return kind, nil
	}
	list, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, gvk.GroupVersion().String())
	if kerrors.IsNotFound(err) {
		list, err = &metav1.APIResourceList{}, nil
	}
	if err != nil {
		return Kind{}, errors.Wrapf(err, "cannot discover %s", gvk.GroupVersion())
	}
	for _, r := range list.APIResources {
		if r.Kind == gvk.Kind && !strings.Contains(r.Name, "/") {
			c.kinds[gvk] = Kind{Resource: gvk.GroupVersion().WithResource(r.Name), Namespaced: r.Namespaced, Categories: r.Categories}
			return c.kinds[gvk], nil
		}
	}
	return Kind{}, &NotServedError{Kind: gvk}
}
