package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/infer"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// An Imported is an XRD, and notes on how it differs from its source.
type Imported struct {
	authored.Definition
	Source manifest.Document
	Notes  []string
}

// Import returns an XRD for each CRD among the documents. If there is none, it
// infers one for each kind of object. Each name that is set in n replaces the
// source's own.
func Import(docs []manifest.Document, n Names) ([]*Imported, error) {
	sources, convert := crdsAmong(docs), (*Imported).fromCRD
	if len(sources) == 0 {
		sources, convert = byKind(docs), (*Imported).fromObjects
	}
	switch {
	case len(sources) == 0:
		return nil, errors.New("there is nothing to import: give a CRD or an example object")
	case len(sources) > 1 && (n.Kind != "" || n.Plural != ""):
		return nil, errors.Errorf("--kind and --plural name one API, but the input has %d: import one at a time",
			len(sources))
	}
	var all []*Imported
	for _, source := range sources {
		im := &Imported{Source: source[0]}
		if err := convert(im, source, n); err != nil {
			return nil, errors.Wrap(err, im.Source.String())
		}
		_, warnings, err := authored.CRDs(im.XRD)
		if err != nil {
			return nil, errors.Wrapf(err, "%s gives an invalid XRD", im.Source)
		}
		im.Notes = text.Unique(im.Notes, warnings)
		all = append(all, im)
	}
	return all, nil
}

func crdsAmong(docs []manifest.Document) [][]manifest.Document {
	var crds [][]manifest.Document
	for _, doc := range docs {
		if doc.Object.GroupVersionKind().GroupKind() == kinds.CRDKind {
			crds = append(crds, []manifest.Document{doc})
		}
	}
	return crds
}

func byKind(docs []manifest.Document) [][]manifest.Document {
	var groups [][]manifest.Document
	index := map[kschema.GroupKind]int{}
	for _, doc := range docs {
		kind := doc.Object.GroupVersionKind().GroupKind()
		if _, seen := index[kind]; !seen {
			index[kind], groups = len(groups), append(groups, nil)
		}
		groups[index[kind]] = append(groups[index[kind]], doc)
	}
	return groups
}

func (im *Imported) notef(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

// name starts the XRD, with the source's names where n has none.
func (im *Imported) name(n, source Names) (reserved authored.Reserved, err error) {
	if n.Kind == "" {
		n.Kind, n.Plural = source.Kind, cmp.Or(n.Plural, source.Plural)
	} else if err := checkKind(n.Kind); err != nil {
		return nil, err
	}
	n.Group = cmp.Or(n.Group, source.Group)
	if im.XRD, err = n.definition(); err != nil {
		return nil, err
	}
	return authored.ReservedBy(im.XRD)
}

// dropMachinery removes the fields that Tenon adds or writes.
func (im *Imported) dropMachinery(root *extv1.JSONSchemaProps, reserved authored.Reserved) {
	for parent, names := range reserved {
		p, declared := root.Properties[parent]
		if !declared {
			continue
		}
		for _, name := range names {
			if _, taken := p.Properties[name]; taken {
				delete(p.Properties, name)
				im.notef("%s.%s is left out, since Tenon defines it", parent, name)
			}
		}
		p.Required = slices.DeleteFunc(p.Required, func(name string) bool { return slices.Contains(names, name) })
		if parent == "status" && len(p.Required) > 0 {
			p.Required = nil
			im.notef("the fields of status are no longer required, since Tenon writes conditions before they have values")
		}
		root.Properties[parent] = p
	}
}

// fromObjects infers one schema from objects of one kind.
func (im *Imported) fromObjects(docs []manifest.Document, n Names) error {
	gvk := docs[0].Object.GroupVersionKind()
	if gvk.GroupKind() == kinds.XRDKind {
		return errors.New("it is an XRD already: give a CRD or an example object")
	}
	reserved, err := im.name(n, Names{Kind: gvk.Kind, Group: gvk.Group})
	if err != nil {
		return err
	}
	var specs, statuses []map[string]any
	all := &yaml.Node{Kind: yaml.SequenceNode}
	for _, doc := range docs {
		if version := doc.Object.GroupVersionKind().Version; version != gvk.Version {
			return errors.Errorf("%s has the version %s, not %s: import one version at a time", doc, version, gvk.Version)
		}
		spec, err := im.specOf(doc.Object.Object)
		if err != nil {
			return err
		}
		specs, statuses = append(specs, spec), append(statuses, object.Map(doc.Object.Object, "status"))
		all.Content = append(all.Content, doc.Syntax())
	}
	im.Order = layout.OrderOf(all)

	root := &extv1.JSONSchemaProps{Type: "object"}
	root.Properties = map[string]extv1.JSONSchemaProps{"spec": infer.Object(specs...)}
	if status := infer.Object(statuses...); len(status.Properties) > 0 {
		root.Properties["status"] = status
	}
	im.dropMachinery(root, reserved)
	only, err := newVersion(gvk.Version, root)
	im.XRD.Spec.Versions = append(im.XRD.Spec.Versions, only)
	return err
}

// specOf returns an object's spec, with the fields that kinds such as ConfigMap
// have beside it.
func (im *Imported) specOf(obj map[string]any) (map[string]any, error) {
	spec := object.Without(object.Map(obj, "spec"))
	for _, name := range layout.Keys(obj, nil) {
		_, isObject := obj[name].(map[string]any)
		_, taken := spec[name]
		switch {
		case (name == "spec" || name == "status") && !isObject && obj[name] != nil:
			return nil, errors.Errorf("%s must be an object: put its value in a field", name)
		case isStandardField(name):
		case taken:
			return nil, errors.Errorf("%[1]s has to move under spec, which has a %[1]s already: rename one of them", name)
		default:
			spec[name] = obj[name]
			im.notef("%[1]s becomes spec.%[1]s, since only what is under spec passes from a claim to its composite", name)
		}
	}
	return spec, nil
}
