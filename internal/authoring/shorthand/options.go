package shorthand

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/example"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// Options returns the names of the options.
func Options() []string {
	return []string{
		"required", "optional", "default", "example", "desc", "description", "enum", "format", "pattern",
		"min", "max", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
	}
}

func (d *draft) apply(options []option) error {
	var seen []string
	for i, o := range options {
		if err := checkForm(o, i > 0 && options[i-1].hasValue); err != nil {
			return err
		}
		name, err := d.canonical(o.name)
		if err != nil {
			return err
		}
		if slices.Contains(seen, name) {
			return errors.Errorf("%s is given twice: keep one", o.name)
		}
		seen = append(seen, name)
		if err := d.set(name, o.value); err != nil {
			return errors.Wrap(err, o.name)
		}
	}
	return d.check()
}

func checkForm(o option, followsValue bool) error {
	isFlag := o.name == "required" || o.name == "optional"
	switch {
	case !slices.Contains(Options(), o.name):
		fix := suggest.Advice(o.name, Options(), len(Options()))
		if followsValue {
			fix += ` (for a colon in a value, write \: and put the argument in single quotes)`
		}
		return errors.Errorf("unknown option %q: %s", o.name, fix)
	case isFlag && o.hasValue:
		return errors.Errorf("%s takes no value: write it alone, or leave it out", o.name)
	case !isFlag && !o.hasValue:
		return errors.Errorf("%[1]s needs a value: write %[1]s=VALUE", o.name)
	}
	return nil
}

// canonical returns the option that a short name stands for on this type.
func (d *draft) canonical(name string) (string, error) {
	switch {
	case name == "desc":
		return "description", nil
	case name != "min" && name != "max":
		return name, nil
	case isNumeric(d.inner):
		return name + "imum", nil
	case d.outer.Type == "string":
		return name + "Length", nil
	case d.outer != d.inner && d.inner.Type == "string":
		return "", errors.Errorf("%[1]s is ambiguous here: "+
			"use %[1]sItems for the number of strings, or %[1]sLength for their length", name)
	case d.outer != d.inner:
		return name + "Items", nil
	}
	return "", errors.Errorf("%s does not apply to the type %s: remove it", name, authored.TypeName(d.outer))
}

func isNumeric(s *extv1.JSONSchemaProps) bool {
	return s.Type == "integer" || s.Type == "number" || s.XIntOrString
}

func (d *draft) applies(name string) bool {
	switch name {
	case "minimum", "maximum", "multipleOf":
		return isNumeric(d.inner)
	case "minLength", "maxLength", "pattern":
		return d.inner.Type == "string" || d.inner.XIntOrString
	case "format":
		return len(formats[d.inner.Type]) > 0
	case "minItems", "maxItems":
		return d.outer != d.inner
	case "enum":
		return d.inner.Type != "object"
	}
	return true
}

func (d *draft) set(name, value string) (err error) {
	if !d.applies(name) {
		return errors.Errorf("it does not apply to the type %s: remove it, or change the type", authored.TypeName(d.outer))
	}
	switch name {
	case "required":
		d.required = true
	case "optional":
		d.optional = true
	case "description":
		d.outer.Description = value
	case "default":
		d.outer.Default, err = parseJSON(d.outer, value)
	case "example":
		d.outer.Example, err = parseJSON(d.outer, value)
	case "enum":
		d.inner.Enum, err = parseEnum(d.inner, value)
	case "format":
		d.inner.Format, err = value, checkFormat(d.inner.Type, value)
	case "pattern":
		d.inner.Pattern = value
		_, err = regexp.Compile(value)
	case "minimum":
		d.inner.Minimum, err = parseBound(d.inner, value)
	case "maximum":
		d.inner.Maximum, err = parseBound(d.inner, value)
	case "multipleOf":
		d.inner.MultipleOf, err = parseBound(d.inner, value)
	default:
		*d.count(name), err = parseCount(value)
	}
	return err
}

// count returns where a limit on a length or a number of items is kept.
func (d *draft) count(name string) **int64 {
	switch isList := d.outer.Type == "array"; {
	case name == "minLength":
		return &d.inner.MinLength
	case name == "maxLength":
		return &d.inner.MaxLength
	case name == "minItems" && isList:
		return &d.outer.MinItems
	case name == "minItems":
		return &d.outer.MinProperties
	case isList:
		return &d.outer.MaxItems
	}
	return &d.outer.MaxProperties
}

// formats holds the formats that the API server checks, by type.
var formats = map[string][]string{
	"string": example.Formats(), "integer": {"int32", "int64"}, "number": {"float", "double"},
}

// checkFormat refuses a format that the API server would silently ignore.
func checkFormat(typeName, format string) error {
	known := formats[typeName]
	if slices.Contains(known, format) {
		return nil
	}
	return errors.Errorf("%q is unknown: %s", format, suggest.Advice(format, known, len(known)))
}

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
