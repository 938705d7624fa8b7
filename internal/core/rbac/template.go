package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

const (
	// computed stands for an action's output. It is plain text to YAML, and no valid name.
	computed = "_computed_"
	// resourceNameKey is in the text of every composed resource, however its name is set.
	resourceNameKey = "composition-resource-name"

	metaGroup = "meta.gotemplating.fn.crossplane.io"
	rootName  = "template"
)

type templateInput struct {
	Source string `json:"source"`
	Inline struct {
		Template  string   `json:"template"`
		Templates []string `json:"templates"`
	} `json:"inline"`
	Delims struct {
		Left  string `json:"left"`
		Right string `json:"right"`
	} `json:"delims"`
}

// goTemplate reads the template's own text, with every branch taken. Running
// it would show only the kinds that one composite gets.
func (u *Uses) goTemplate(in *templateInput, at *field.Path) {
	if in.Source != "Inline" {
		u.unknown(at.Child("source"), "the template is not inline, so what it composes or reads is not known")
		return
	}
	at = at.Child("inline")
	left, right := in.Delims.Left, in.Delims.Right
	if left == "" || right == "" {
		left, right = "", ""
	}
	root, trees := parse.New(rootName), map[string]*parse.Tree{}
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(cmp.Or(in.Inline.Template, strings.Join(in.Inline.Templates, "\n---\n")), left, right,
		trees); err != nil {
		u.unknown(at, "the template does not parse; tenon validate says why")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		for _, text := range documents(flatten(trees[name].Root)) {
			// Most named templates are parts of some resource, not resources.
			if name == rootName || strings.Contains(text, resourceNameKey) || strings.Contains(text, metaGroup) {
				u.document(text, name == rootName, at)
			}
		}
	}
}

func (u *Uses) document(text string, whole bool, at *field.Path) {
	doc := outline(text)
	types := doc.types()
	isStatus := doc.has("status") && !strings.Contains(text, resourceNameKey)
	if isStatus {
		return // It is for the composite itself.
	}
	if len(types) == 0 && whole && len(doc.children) > 0 {
		u.unknown(at, "a document's apiVersion or kind is computed")
	}
	for _, t := range types {
		var inner []string
		switch {
		case strings.HasPrefix(t.APIVersion, metaGroup+"/") && t.Kind != "ExtraResources":
			continue
		case strings.HasPrefix(t.APIVersion, metaGroup+"/"):
			inner = rule.Read
		case deletion.IsUsage(object.Ref{APIVersion: t.APIVersion, Kind: t.Kind}):
			inner = rule.Protect
			fallthrough
		default:
			u.add(t.APIVersion, t.Kind, rule.Compose, at)
		}
		if inner == nil {
			continue
		}
		nested := doc.nestedTypes()
		if len(nested) == 0 {
			u.unknown(at, "the kinds that a %s names are computed", t.Kind)
		}
		for _, n := range nested {
			u.add(n.APIVersion, n.Kind, inner, at)
		}
	}
}

func flatten(list *parse.ListNode) string {
	if list == nil {
		return ""
	}
	var text strings.Builder
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			text.Write(node.Text)
		case *parse.ActionNode:
			text.WriteString(outputOf(node))
		case *parse.TemplateNode:
			text.WriteString(computed)
		case *parse.IfNode:
			text.WriteString(flattenBranch(&node.BranchNode))
		case *parse.RangeNode:
			text.WriteString(flattenBranch(&node.BranchNode))
		case *parse.WithNode:
			text.WriteString(flattenBranch(&node.BranchNode))
		}
	}
	return text.String()
}

func outputOf(action *parse.ActionNode) string {
	if len(action.Pipe.Decl) > 0 {
		return ""
	}
	switch action.Pipe.Cmds[0].Args[0].String() {
	case "fail":
		return ""
	case "setResourceNameAnnotation":
		return resourceNameKey + ": " + computed
	}
	return computed
}

// flattenBranch treats a choice within one line as a computed value.
func flattenBranch(b *parse.BranchNode) string {
	text := flatten(b.List) + flatten(b.ElseList)
	if strings.TrimSpace(text) == "" || strings.Contains(text, "\n") {
		return text
	}
	return text + computed
}

func documents(text string) []string {
	var docs []string
	var doc strings.Builder
	for line := range strings.Lines(text + "\n---") {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "---"); ok && !strings.HasPrefix(rest, "-") {
			docs = append(docs, doc.String())
			doc.Reset()
			line = rest + "\n"
		}
		doc.WriteString(line)
	}
	return docs
}
