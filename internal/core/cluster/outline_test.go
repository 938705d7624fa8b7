package cluster

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/jsonscan"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const child = `{"metadata":{"name":"a\u002db","namespace":"team","uid":"u1","resourceVersion":"7","deletionTimestamp":"2026-01-01T00:00:00Z",` +
	`"annotations":{"tenon.dev/applied":"d1"},"labels":{"crossplane.io/composite":"x"},` +
	`"ownerReferences":[{"uid":"other"},{"controller":true,"uid":"parent"}],"managedFields":[` +
	`{"manager":"apiextensions.crossplane.io/claim","operation":"Apply","fieldsV1":{"f:metadata":{"f:ownerReferences":{"k:{\"uid\":\"parent\"}":{}}}}},` +
	`{"manager":"provider","operation":"Update","fieldsV1":{"f:data":{}}}]},"data":{"metadata":"managedFields"},"spec":[1],"status":null}`

var configMaps = Query{GVK: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Index: ByController}

func mustRead(t testing.TB, text string, q Query) *Object {
	t.Helper()
	sent, err := OutlineOf([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := sent.Object(q)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestObjectFromJSON(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(child), " ", "  "); err != nil {
		t.Fatal(err)
	}
	typed := `{"kind":"ConfigMap","apiVersion":"v1",` + child[1:]
	want := jsonscan.Object([]byte(typed))
	delete(object.Map(want, "metadata"), "managedFields")
	delete(object.Map(want, "metadata"), "annotations")
	owned := fieldset.Fields{"f:metadata": map[string]any{"f:ownerReferences": map[string]any{`k:{"uid":"parent"}`: map[string]any{}}}}

	for name, text := range map[string]string{
		"from a list": child, "from a watch": typed, "indented": "\n" + indented.String() + "\n",
	} {
		o := mustRead(t, text, configMaps)
		got := []any{
			o.Key, o.UID, o.ResourceVersion, o.Controller, o.Link, o.Applied, o.Deleting, o.Decode().Object,
			o.Owned(object.ManagerClaim, ""), o.Owned("provider", ""),
		}
		if diff := cmp.Diff([]any{
			types.NamespacedName{Namespace: "team", Name: "a-b"}, types.UID("u1"), "7", types.UID("parent"), "parent",
			"d1", true, want, owned, fieldset.Fields(nil),
		}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	// Otherwise a new list would wake everything.
	if listed, watched := mustRead(t, child, configMaps),
		mustRead(t, typed, configMaps); !bytes.Equal(listed.json, watched.json) {
		t.Errorf("a list gives\n%s\nand a watch\n%s", listed.json, watched.json)
	}
}

func TestWhatIsNoObjectIsRefused(t *testing.T) {
	for _, text := range []string{"", "<html>", "[]", "{}", `{"kind":"Status","metadata":{}}`, child[:len(child)-1], child[:200]} {
		if _, err := OutlineOf([]byte(text)); err == nil {
			t.Errorf("%q was read as an object", text)
		}
	}
}

// The cursor decodes as Kubernetes does, and an outline keeps all but the notes.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{child, `{"a":[1,-0,1.0,1e3,9007199254740993,18446744073709551616,true,false,null,"\ud83d\ude00\n",{},[]]}`, `{"metadata":{"managedFields":7,"name":"a"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = OutlineOf(data)
		var want map[string]any
		if !utf8.Valid(data) || utiljson.Unmarshal(data, &want) != nil {
			return
		}
		if diff := cmp.Diff(want, jsonscan.Object(data)); diff != "" {
			t.Fatalf("decoded (-want +got):\n%s", diff)
		}
		// As the server would send it, with no name twice.
		data, _ = json.Marshal(want)
		sent, err := OutlineOf(data)
		if (err == nil) != (object.KeyOf(want).Name != "") {
			t.Fatalf("%s gives the error %v", data, err)
		}
		if err != nil || !sent.typed {
			return
		}
		o, err := sent.Object(configMaps)
		if err != nil {
			t.Fatal(err)
		}
		want = jsonscan.Object(data)
		delete(object.Map(want, "metadata"), "managedFields")
		if applied := object.TakeAnnotation(want, object.AnnotationApplied); applied != o.Applied ||
			o.Key != object.KeyOf(want) {
			t.Errorf("%s was read as %v with the digest %q", data, o.Key, o.Applied)
		}
		if diff := cmp.Diff(want, o.Decode().Object); diff != "" {
			t.Errorf("held (-want +got):\n%s", diff)
		}
	})
}

func BenchmarkReadObject(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		mustRead(b, child, configMaps).Decode()
	}
}
