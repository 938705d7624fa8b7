package shorthand

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// check finds the options that contradict each other.
func (d *draft) check() error {
	switch {
	case d.required && d.optional:
		return errors.New("it is both required and optional: keep one")
	case d.inner.MultipleOf != nil && *d.inner.MultipleOf <= 0:
		return errors.New("multipleOf must be more than 0")
	}
	if err := cmp.Or(
		checkRange(d.inner.Minimum, d.inner.Maximum), checkRange(d.inner.MinLength, d.inner.MaxLength),
		checkRange(d.outer.MinItems, d.outer.MaxItems), checkRange(d.outer.MinProperties, d.outer.MaxProperties),
	); err != nil {
		return err
	}
	for i := range d.inner.Enum {
		if err := checkValue("enum's value", d.inner, &d.inner.Enum[i]); err != nil {
			return err
		}
	}
	return cmp.Or(checkValue("default", d.outer, d.outer.Default), checkValue("example", d.outer, d.outer.Example))
}

func checkRange[T int64 | float64](least, most *T) error {
	if least != nil && most != nil && *least > *most {
		return errors.Errorf("the minimum %v is above the maximum %v: swap them", *least, *most)
	}
	return nil
}

func checkValue(role string, s *extv1.JSONSchemaProps, j *extv1.JSON) error {
	if j == nil {
		return nil
	}
	checker, err := authored.NewChecker(s)
	if err != nil {
		return err
	}
	value := authored.Value(j)
	problem := checker.Problem(value)
	if problem == "" {
		return nil
	}
	var members []string
	for _, member := range authored.Enum(s) {
		if word, ok := member.(string); ok {
			members = append(members, word)
		}
	}
	if word, ok := value.(string); ok && !slices.Contains(members, word) {
		if near := suggest.Closest(word, members); near != "" {
			return errors.Errorf("the %s %s is not in the enum: did you mean %q?", role, layout.JSON(value), near)
		}
	}
	return errors.Errorf("the %s %s is not allowed (%s): change it, or the limit", role, layout.JSON(value), problem)
}
