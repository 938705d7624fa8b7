// Package class decides which class serves a claim, and merges the values of the
// two. It does no I/O, so the engine and the CLI decide alike.
package class

import (
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// LabelDefault is "true" on a claim class that is its namespace's default.
	LabelDefault = "default"

	// AnnotationAllowChange lets one switch of a claim's class change its Composition. Its value is the new
	// class's name, or "true".
	AnnotationAllowChange = object.TenonPrefix + "allow-composition-change"

	// FieldDefaultFor is the field of a composite class's spec that makes it the default of some namespaces.
	FieldDefaultFor = "defaultFor"

	// Finalizer keeps a class while claims are bound through it.
	Finalizer = object.TenonPrefix + "class-in-use"
)

// A Class is what both kinds of class have.
type Class struct {
	Name       string
	UID        string
	Generation int64
	Labels     labels.Set
	Weight     int64
	Defaults   map[string]any
	// Deleting classes serve their claims, and take no new ones.
	Deleting bool
	// Invalid says why the class cannot be chosen.
	Invalid error
}

// A Composite is a cluster-scoped class: a Composition, and preset values.
type Composite struct {
	Class
	Composition string
	Description string
	Overrides   map[string]any
	Retain      bool
	Protect     bool
	// Namespaces selects those that may use the class.
	Namespaces labels.Selector
	// DefaultFor selects the namespaces whose claims get the class if they ask for none.
	DefaultFor labels.Selector
}

// A Claim is a namespace's class of service, which leads to a Composite.
type Claim struct {
	Class
	Namespace string
	// Target names the Composite. If it is empty, Selector picks one.
	Target   string
	Selector labels.Selector
}

// CompositeFrom reads a <CompositeKind>Class. The result shares values with obj.
func CompositeFrom(obj map[string]any) *Composite {
	c := &Composite{
		Class:       classFrom(obj),
		Composition: object.String(obj, "spec", object.FieldComposition, "name"),
		Description: object.String(obj, "spec", "description"),
		Overrides:   object.Map(obj, "spec", "overrides"),
		Retain:      object.String(obj, "spec", "reclaimPolicy") == policyRetain,
		Protect:     object.Value(obj, "spec", "protect") == true,
	}
	c.DefaultFor = labels.Nothing()
	if object.Value(obj, "spec", FieldDefaultFor) != nil {
		if c.DefaultFor, c.Invalid = selectorAt(obj, FieldDefaultFor); c.Invalid != nil {
			// Its namespaces are unknown, and their claims must not get a lighter class meanwhile.
			c.DefaultFor = labels.Everything()
		}
	}
	var err error
	if c.Namespaces, err = selectorAt(obj, "namespaceSelector"); err != nil {
		c.Invalid = err
	}
	return c
}

// ClaimFrom reads a <ClaimKind>Class. The result shares values with obj.
func ClaimFrom(obj map[string]any) *Claim {
	c := &Claim{
		Class:     classFrom(obj),
		Namespace: object.KeyOf(obj).Namespace,
		Target:    object.String(obj, "spec", "compositeClassRef", "name"),
	}
	c.Selector, c.Invalid = selectorAt(obj, "compositeClassSelector")
	return c
}

// IsDefault reports whether the class is for the claims that ask for none.
func (c *Claim) IsDefault() bool { return c.Labels[LabelDefault] == "true" }

func classFrom(obj map[string]any) Class {
	c := Class{
		Name:       object.KeyOf(obj).Name,
		UID:        object.String(obj, "metadata", "uid"),
		Generation: object.Int(obj, "metadata", "generation"),
		Labels:     labels.Set{},
		Weight:     object.Int(obj, "spec", "weight"),
		Defaults:   object.Map(obj, "spec", "defaults"),
		Deleting:   object.IsDeleting(obj),
	}

	for key := range object.Map(obj, "metadata", "labels") {
		c.Labels[key] = object.Label(obj, key)
	}
	return c
}

// selectorAt matches everything for an absent selector, and nothing for one
// that is not valid.
func selectorAt(obj map[string]any, field string) (labels.Selector, error) {
	var written metav1.LabelSelector
	var selector labels.Selector
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(obj, "spec", field), &written)
	if err == nil {
		selector, err = metav1.LabelSelectorAsSelector(&written)
	}
	if err != nil {
		return labels.Nothing(), errors.Wrapf(err, "spec.%s is not valid", field)
	}
	return selector, nil
}
