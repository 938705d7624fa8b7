package render

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// WriteYAML writes a stream of documents, with their explanations as comments.
func WriteYAML(w io.Writer, docs []Document) error {
	for _, doc := range docs {
		text, err := yaml.Marshal(doc.Object)
		if err == nil && len(doc.Origins) > 0 {
			text, err = commented(text, doc.Origins)
		}
		if err != nil {
			return errors.Wrapf(err, "cannot encode %s", object.RefTo(doc.Object))
		}
		head := "---\n"
		if doc.Origins != nil && doc.Path != "" {
			head += comment("Resource "+doc.Path) + "\n"
		}
		for _, note := range doc.Notes {
			head += comment(note) + "\n"
		}
		if _, err := w.Write(append([]byte(head), text...)); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

// comment keeps a name with a line break in it from ending the comment.
func comment(text string) string {
	return "# " + strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

// commented goes by way of the text, so that values are quoted as kubectl needs.
func commented(text []byte, origins map[string]string) ([]byte, error) {
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	annotate(root.Content[0], nil, origins)
	var out bytes.Buffer
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(&root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func annotate(node *yamlv3.Node, at fieldpath.Segments, origins map[string]string) {
	if origin := origins[at.String()]; origin != "" && len(node.Content) == 0 {
		node.LineComment = comment(origin)
	}
	for i := range uint(len(node.Content)) {
		switch {
		case node.Kind == yamlv3.SequenceNode:
			annotate(node.Content[i], append(slices.Clip(at), fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: i}),
				origins)
		case i%2 == 1:
			annotate(node.Content[i], append(slices.Clip(at), fieldpath.Field(node.Content[i-1].Value)), origins)
		}
	}
}

// WriteJSON writes a List. An explanation is an item, after the one it explains.
func WriteJSON(w io.Writer, docs []Document) error {
	items := []any{}
	for _, doc := range docs {
		items = append(items, doc.Object)
		if doc.Origins == nil {
			continue
		}
		fields := map[string]string{}
		step.Leaves(doc.Object, func(at fieldpath.Segments, _ any) {
			if origin := doc.Origins[at.String()]; origin != "" {
				fields[at.String()] = origin
			}
		})
		items = append(items, Object{
			"apiVersion": ownAPIVersion, "kind": "Explanation", "of": object.RefTo(doc.Object).Value(),
			"resource": doc.Path, "fields": fields, "notes": append([]string{}, doc.Notes...),
		})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	return errors.WithStack(encoder.Encode(Object{"apiVersion": "v1", "kind": "List", "items": items}))
}
