// Package consentctl lists the changes of a platform that wait for consent, and gives it.
package consentctl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A Change waits for an annotation on a Composition or an XRD.
type Change struct {
	// On is the Composition or the XRD, as it was read.
	On client.Object
	// ID tells the change from others on that object.
	ID string
	// Annotation and Value are the consent.
	Annotation, Value string
	// Cause says what has changed. For an XRD, Objections says why it is held back.
	Cause, Objections string
	// Losses are what a Composition's change would delete or replace.
	Losses []Loss
}

// A Loss is one resource that is kept until there is consent.
type Loss struct {
	// For is the claim, or the composite if it has none.
	For object.Ref
	// Name is the resource name.
	Name   string
	Object object.Ref
	// Replaces says that the object stays, and comes to stand for another external resource.
	Replaces bool
	Since    time.Time
}

// OfXRD reports whether the change is an edit of an XRD.
func (c *Change) OfXRD() bool { return c.Annotation == breaking.AnnotationAllow }

// Line returns the consent as a line of metadata.annotations.
func (c *Change) Line() string { return fmt.Sprintf("%s: %q", c.Annotation, c.Value) }

// Given reports whether the consent is there already, and the engine has yet to act on it.
func (c *Change) Given() bool {
	written := c.On.GetAnnotations()[c.Annotation]
	if c.OfXRD() {
		return written == c.Value
	}
	given := deletion.ParseConsent(written)
	return !slices.ContainsFunc(c.Losses, func(l Loss) bool { return !given.Covers(l.Name, c.ID) })
}

// Digest differs if the change, or anything that it would delete, does.
func (c *Change) Digest() string {
	parts := []string{string(c.On.GetUID()), c.Annotation, c.Value, c.Objections}
	for _, l := range c.Losses {
		parts = append(parts, l.For.ID(), l.Name, l.Object.ID(), fmt.Sprint(l.Replaces))
	}
	return text.Digest(strings.Join(parts, "\x00"), 16)
}

// List returns the changes that wait: those of Compositions by name, and then those of XRDs.
func List(ctx context.Context, c *kube.Client) ([]*Change, error) {
	xrds, err := kube.ListAs[v1.CompositeResourceDefinition](ctx, c,
		kube.Query{Resource: v1.GroupVersion.WithResource("compositeresourcedefinitions")})
	if err != nil {
		return nil, err
	}
	comps, err := kube.ListAs[v1.Composition](ctx, c, kube.Query{Resource: v1.GroupVersion.WithResource("compositions")})
	if err != nil {
		return nil, err
	}
	var waiting []*unstructured.Unstructured
	var edits []*Change
	for _, def := range xrds {
		if edit := heldEdit(def); edit != nil {
			edits = append(edits, edit)
		}
		served := def.Status.Controllers.CompositeResourceType.GroupVersionKind()
		isHeld := func(comp *v1.Composition) bool {
			return comp.Spec.CompositeTypeRef.GroupVersionKind().GroupKind() == served.GroupKind() &&
				comp.Status.GetCondition(object.TypeDeletionHeld).Status == corev1.ConditionTrue
		}
		// A kind with nothing held is not listed, so it does no harm if it cannot be.
		if !slices.ContainsFunc(comps, isHeld) {
			continue
		}
		found, err := c.List(ctx, kube.Query{
			Resource: served.GroupVersion().WithResource(def.Spec.Names.Plural), Labels: object.LabelAwaitsConsent,
		})
		if err != nil {
			return nil, err
		}
		waiting = append(waiting, found...)
	}
	var changes []*Change
	for _, comp := range comps {
		changes = append(changes, heldRemovals(comp, waiting)...)
	}
	return append(changes, edits...), nil
}

// heldRemovals returns a change for each ID that some composites of a Composition wait for.
func heldRemovals(comp *v1.Composition, composites []*unstructured.Unstructured) []*Change {
	byID, consent := map[string]*Change{}, deletion.Consent{}
	for _, u := range composites {
		xr := object.AsComposite(u.Object)
		if object.IsDeleting(u.Object) || xr.Choice().Composition != comp.Name {
			continue
		}
		owner, claimed := xr.ClaimRef()
		if !claimed {
			owner = object.RefTo(u.Object)
		}
		removals, _ := deletion.RemovalsOf(u.Object)
		for _, ref := range xr.ResourceRefs() {
			r := removals[ref.ID()]
			if r.Awaits == "" {
				continue
			}
			id := deletion.Undated(r.Awaits)
			if byID[id] == nil {
				byID[id] = &Change{
					On: comp, Annotation: object.AnnotationAllowDataLoss, Cause: inventory.Hold{Removal: r}.Trigger(comp.Name),
				}
			}
			c := byID[id]
			c.ID, c.Losses = max(c.ID, r.Awaits), append(c.Losses, Loss{owner, r.Name, ref, r.Replaces, r.Since})
			consent.AddRemoval(r, u.Object)
		}
	}
	var changes []*Change
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		c := byID[id]
		c.Value = deletion.Consent{c.ID: consent[c.ID]}.String()
		slices.SortFunc(c.Losses, func(a, b Loss) int {
			return cmp.Or(cmp.Compare(a.For.ID(), b.For.ID()), cmp.Compare(a.Object.ID(), b.Object.ID()))
		})
		changes = append(changes, c)
	}
	return changes
}

func heldEdit(def *v1.CompositeResourceDefinition) *Change {
	for _, c := range def.Status.Conditions {
		if c.Reason != v1.ReasonBreakingChange || c.ObservedGeneration != def.Generation {
			continue
		}
		if m := heldMessage.FindStringSubmatch(c.Message); m != nil && m[2] == def.Name {
			return &Change{
				On: def, ID: m[3], Annotation: breaking.AnnotationAllow, Value: m[3],
				Cause: "an edit of the XRD", Objections: m[1] + ".",
			}
		}
	}
	return nil
}

// ErrChanged means that what waits is no longer what was shown.
var ErrChanged = errors.New("the change, or what it would delete, is no longer as it was shown")

// Give consents to the change that has a digest, after reading it again. It keeps a Composition's consents to other
// changes, which a later wave may need.
func Give(ctx context.Context, c *kube.Client, digest string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		changes, err := List(ctx, c)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(changes, func(c *Change) bool { return c.Digest() == digest })
		if at < 0 {
			return ErrChanged
		}
		change := changes[at]
		if change.Given() {
			return nil
		}
		next, _ := change.On.DeepCopyObject().(client.Object)
		annotations := metav1.ObjectMeta{Annotations: next.GetAnnotations()}
		value := change.Value
		if !change.OfXRD() {
			value = strings.TrimSpace(annotations.Annotations[change.Annotation] + " " + value)
		}
		metav1.SetMetaDataAnnotation(&annotations, change.Annotation, value)
		next.SetAnnotations(annotations.Annotations)
		return c.Typed.Patch(ctx, next, client.MergeFromWithOptions(change.On, client.MergeFromWithOptimisticLock{}))
	})
}
