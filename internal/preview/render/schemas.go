package render

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// ReadSchemas returns the schemas of the kinds in a folder of OpenAPI v3
// documents, as `kubectl get --raw /openapi/v3/apis/GROUP/VERSION` prints them.
func ReadSchemas(dir string) (map[schema.GroupVersionKind]Object, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	schemas := map[schema.GroupVersionKind]Object{}
	for _, entry := range entries {
		if file := filepath.Join(dir, entry.Name()); filepath.Ext(file) == ".json" {
			if err := readOpenAPI(file, schemas); err != nil {
				return nil, errors.Wrapf(err, "cannot read %s", file)
			}
		}
	}
	if len(schemas) == 0 {
		return nil, errors.Errorf("no .json file in %s is an OpenAPI v3 document that defines a kind", dir)
	}
	return schemas, nil
}

func readOpenAPI(file string, into map[schema.GroupVersionKind]Object) error {
	data, err := manifest.ReadText(file)
	if err != nil {
		return err
	}
	var doc spec3.OpenAPI
	if err := json.Unmarshal(data, &doc); err != nil || doc.Components == nil {
		return err
	}
	find := func(ref string) (*spec.Schema, bool) {
		s := doc.Components.Schemas[strings.TrimPrefix(ref, "#/components/schemas/")]
		return s, s != nil
	}
	for name, s := range doc.Components.Schemas {
		var kinds []schema.GroupVersionKind
		if s == nil || s.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds) != nil {
			continue
		}
		for _, gvk := range kinds {
			resolved, err := resolver.PopulateRefs(find, name)
			if err != nil {
				return err
			}
			if into[gvk], err = asObject(resolved); err != nil {
				return err
			}
		}
	}
	return nil
}
