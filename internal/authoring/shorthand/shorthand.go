// Package shorthand turns arguments such as db.size:integer:min=1:default=10
// into an OpenAPI schema.
package shorthand

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

// A field is a name in the schema, declared by an argument or implied by the
// path of one.
type field struct {
	path     string
	declared *argument

	// impliedBy is the first argument that has the field in its path, and
	// listedBy the first that writes brackets after it.
	impliedBy, listedBy string

	names    []string
	children map[string]*field
}

// Parse returns the schema of an object with the fields that the arguments
// describe, and their order. Its error has a line for each mistaken argument.
func Parse(arguments []string, reserved authored.Reserved) (*extv1.JSONSchemaProps, *layout.Order, error) {
	root, order := &field{}, &layout.Order{}
	root.child("spec")
	order.Add("spec")
	b := &builder{}
	for _, text := range arguments {
		if err := root.add(text, reserved, order); err != nil {
			b.fail(text, err)
		}
	}
	s := &extv1.JSONSchemaProps{Type: "object", Properties: map[string]extv1.JSONSchemaProps{}}
	for _, name := range root.names {
		part := extv1.JSONSchemaProps{Type: "object"}
		b.addFields(&part, root.children[name], name == "status")
		s.Properties[name] = part
	}
	if len(b.problems) > 0 {
		return nil, nil, errors.New(strings.Join(b.problems, "\n"))
	}
	return s, order, nil
}

func (f *field) child(name string) *field {
	if f.children[name] == nil {
		if f.children == nil {
			f.children = map[string]*field{}
		}
		f.names = append(f.names, name)
		f.children[name] = &field{path: strings.TrimPrefix(f.path+"."+name, ".")}
	}
	return f.children[name]
}

func (f *field) add(text string, reserved authored.Reserved, order *layout.Order) error {
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8 text")
	}
	a, err := parseArgument(text)
	if err != nil {
		return err
	}
	if parent, name := a.path[0].name, a.path[1].name; slices.Contains(reserved[parent], name) {
		return errors.Errorf("Tenon defines %s.%s itself: leave it out, or choose another name", parent, name)
	}
	for i, s := range a.path {
		f, order = f.child(s.name), order.Add(s.name)
		if i == len(a.path)-1 {
			break
		}
		f.impliedBy = cmp.Or(f.impliedBy, text)
		if s.list && f.listedBy == "" {
			f.listedBy = text
		}
	}
	if f.declared != nil {
		return errors.Errorf("%q has declared %s already: put all its options in one argument", f.declared.text, f.path)
	}
	f.declared = &a
	return nil
}

// types returns the field's containers, and then the type that they hold.
func (f *field) types() ([]string, error) {
	var types []string
	switch {
	case f.declared != nil:
		types = slices.Clone(f.declared.types)
	case f.listedBy != "":
		types = []string{"list"}
	}
	if f.listedBy != "" && types[0] != "list" {
		return nil, errors.Errorf("%q makes %s a list: give it the type list, or remove the brackets", f.listedBy, f.path)
	}
	held := "string"
	if len(f.children) > 0 {
		held = "object"
	}
	if len(types) == 0 || isContainer(types[len(types)-1]) {
		return append(types, held), nil
	}
	if last := types[len(types)-1]; held == "object" && last != "object" {
		return nil, errors.Errorf("%q puts a field in %s, which a value of type %s cannot have: "+
			"use the type object, or rename one of them", f.impliedBy, f.path, last)
	}
	return types, nil
}
