package layout

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func TestAnyTextSurvivesAsKeyValueAndComment(t *testing.T) {
	pieces := []string{
		"", "y", "No", "null", "~", "1e3", "0o7", "1_0", ".inf", "12:30", "2030-01-01", "<<", "=", "---", "...",
		"- ", "? ", ": ", " #", "#", "!", "&a", "*a", "%", "|", ">", "{", "[",
		`"`, "'", `\`, " ", "\t", "\n", "\n", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "é", "🙂", "kind: x", strings.Repeat("long ", 40),
	}
	texts, random := pieces, rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		text := ""
		for range 2 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		object := map[string]any{
			"apiVersion": "v1", "kind": "K", "metadata": map[string]any{"name": "n"},
			"spec": []any{map[string]any{text: text}, text, int64(1) << 62, 1e-7, nil},
		}
		node := Node(object, nil)
		node.Content[7].Content[0].Content[0].HeadComment = Comment(text)
		out, err := Marshal(node)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		inline, err := Inline(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		object["status"] = text
		docs, err := manifest.Reader{}.Parse("out", strings.NewReader(string(out)+"status: "+inline+"\n"))
		if err != nil || len(docs) != 1 {
			t.Fatalf("%q: %v\n%s", text, err, out)
		}
		if diff := cmp.Diff(object, docs[0].Object.Object); diff != "" {
			t.Fatalf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestDefinitionKeepsTheAuthorsOrder(t *testing.T) {
	const text = `kind: K
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          zone:
            type: array
            description: Listed.
            items:
              properties:
                type:
                  type: string
                name:
                  default:
                    a: 1
                    kind: 2
          kind:
            type: string
`
	var node yaml.Node
	var value map[string]any
	if err := yaml.Unmarshal([]byte(text), &node); err != nil {
		t.Fatal(err)
	}
	if err := node.Decode(&value); err != nil {
		t.Fatal(err)
	}
	got, err := Definition(value, OrderOf(&node).Fields())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(text, string(got.YAML)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
