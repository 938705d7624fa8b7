package reference

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
)

// FieldTable returns a Markdown table of every field within a schema.
func FieldTable(s *extv1.JSONSchemaProps) string {
	var rows [][]string
	for _, f := range fieldsOf(s, "", nil) {
		kind := authored.TypeName(f.schema)
		if f.required && f.schema.Default == nil {
			kind += ", required"
		}
		rows = append(rows, []string{code(f.path), kind, f.defaultValue(), notes(f.schema)})
	}
	p := &page{}
	p.table([]string{"Field", "Type", "Default", "Description"}, rows)
	return p.String()
}
