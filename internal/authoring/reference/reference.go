// Package reference writes the Markdown reference of an XRD's API, for the
// teams that use it.
package reference

import (
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/example"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Markdown returns the reference of the claim, or of the composite if there is
// no claim, with a section for each served version.
func Markdown(d authored.Definition) (string, error) {
	main, err := d.API(false, "")
	if err != nil {
		return "", err
	}
	p := &page{}
	p.overview(main)
	if err := p.version(main); err != nil {
		return "", err
	}
	for _, v := range d.XRD.Spec.Versions {
		if !v.Served || v.Referenceable {
			continue
		}
		api, err := d.API(false, v.Name)
		if err == nil {
			err = p.version(api)
		}
		if err != nil {
			return "", err
		}
	}
	p.classes(d.XRD)
	p.common(main)
	return p.String(), nil
}

func (p *page) overview(api *authored.API) {
	p.block("# %s", text(api.Kind()))
	if description := text(api.Schema.Description); description != "" {
		p.block("%s", description)
	}
	names, scope := api.CRD.Spec.Names, "Cluster"
	if api.Namespaced() {
		scope = "Namespaced"
	}
	header := []string{"Kind", "Group", "Scope", "Names for kubectl"}
	kubectlNames := codes(slices.Concat([]string{names.Plural}, names.ShortNames))
	cells := []string{code(api.Kind()), code(api.CRD.Spec.Group), scope, kubectlNames}
	if api.XRD.OffersClaim() {
		header, cells = append(header, "Composite"), append(cells, code(api.XRD.Spec.Names.Kind))
	}
	p.table(header, [][]string{cells})
}

func (p *page) version(api *authored.API) error {
	p.block("## %s", text(api.APIVersion()))
	for _, v := range api.XRD.Spec.Versions {
		if v.Name == api.Version && v.Deprecated {
			p.block("**Deprecated.** %s", text(ptr.Deref(v.DeprecationWarning, "Use another version.")))
		}
	}
	e, err := example.For(api, example.Options{Namespace: metav1.NamespaceDefault})
	if err != nil {
		return err
	}
	// The tables have what the example's comments would say.
	plain, err := layout.Marshal(layout.Node(e.Object, layout.ObjectOrder(api.Order)))
	if err != nil {
		return err
	}
	p.block("%[1]syaml\n%[2]s%[1]s", fenceFor(string(plain), 3), plain)
	if len(e.Problems) > 0 {
		p.block("This example has to be edited to meet the rules below.")
	}
	if rules := notes(&extv1.JSONSchemaProps{XValidations: api.Schema.XValidations}); rules != "" {
		p.block("%s", rules)
	}
	p.spec(api)
	p.status(api)
	return nil
}

func (p *page) spec(api *authored.API) {
	var rows [][]string
	for _, f := range p.section(api, "spec", "Spec") {
		required := ""
		if f.required && f.schema.Default == nil {
			required = "Yes"
		}
		rows = append(rows, []string{code(f.path), authored.TypeName(f.schema), required, f.defaultValue(), notes(f.schema)})
	}
	if len(rows) == 0 {
		p.block("This API declares no fields of its own.")
		return
	}
	p.table([]string{"Field", "Type", "Required", "Default", "Description"}, rows)
}

func (p *page) status(api *authored.API) {
	var rows [][]string
	for _, f := range p.section(api, "status", "Status") {
		rows = append(rows, []string{code(f.path), authored.TypeName(f.schema), notes(f.schema)})
	}
	rows = append(rows, []string{
		code("conditions"), "list of object", "`Ready` says whether it can be used, " +
			"and `Synced` whether its last change was applied. Their messages give the cause if not.",
	})
	p.table([]string{"Field", "Type", "Description"}, rows)
}

// section starts the part about spec or status, and returns its fields.
func (p *page) section(api *authored.API, name, title string) []field {
	s := api.Schema.Properties[name]
	p.block("### %s", title)
	if about := notes(&s); about != "" {
		p.block("%s", about)
	}
	return fieldsOf(&s, "", api.Order.Child(name))
}

func (p *page) classes(xrd *v1.CompositeResourceDefinition) {
	if xrd.ClaimClassGVK().Empty() {
		return
	}
	p.block("## Classes")
	p.block("A class chooses the Composition and presets values, so a required field can be left to it, "+
		"and its values win over the defaults above. "+
		"The classes of a namespace have the kind %s, and those of the cluster %s. "+
		"A claim names one in %s, or selects one with %s.",
		code(xrd.ClaimClassGVK().Kind), code(xrd.CompositeClassGVK().Kind), code("spec."+object.FieldClass),
		code("spec."+object.FieldClassSelector))
}

// common describes the machinery fields that an object's author may set.
func (p *page) common(api *authored.API) {
	fields, prefix := api.Machinery, ""
	if modern, ok := fields["crossplane"]; ok {
		fields, prefix = modern.Properties, "crossplane."
	}
	secret := "The Secret that receives the connection details."
	if keys := api.XRD.Spec.ConnectionSecretKeys; len(keys) > 0 {
		secret += " Its keys are among " + codes(keys) + "."
	}
	rows := [][]string{
		{"writeConnectionSecretToRef", secret},
		{"compositionRef", "The `name` of the Composition to use."},
		{"compositionSelector", "Chooses the Composition by `matchLabels`."},
		{"compositionUpdatePolicy", "`Automatic` follows the Composition's edits, and `Manual` stays on one revision."},
		{
			"compositeDeletePolicy",
			"`Foreground` keeps a deleted claim until its resources are gone, and `Background` does not.",
		},
	}
	rows = slices.DeleteFunc(rows, func(r []string) bool { _, has := fields[r[0]]; return !has })
	for _, r := range rows {
		r[0] = code(prefix + r[0])
	}
	p.block("## Common fields")
	p.block("Every version's `spec` also takes these.")
	p.table([]string{"Field", "Description"}, rows)
}
