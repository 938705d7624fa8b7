package scaffold

import (
	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/authoring/infer"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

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
