package render

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestReadSchemasTakesAByteOrderMark(t *testing.T) {
	const document = `{"openapi": "3.0.0", "components": {"schemas": {"io.a.v1.Db": {"type": "object",
		"x-kubernetes-group-version-kind": [{"group": "a.io", "version": "v1", "kind": "Db"}]}}}}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.json"), []byte("\ufeff"+document), 0o600); err != nil {
		t.Fatal(err)
	}
	schemas, err := ReadSchemas(dir)
	if got := schemas[schema.GroupVersionKind{Group: "a.io", Version: "v1", Kind: "Db"}]; got["type"] != "object" {
		t.Errorf("got %v, %v", schemas, err)
	}
}
