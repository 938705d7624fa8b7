package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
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
