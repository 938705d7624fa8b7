package plan

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// admit asks the server about an edit, or else the schema that the files give it.
func (p *planner) admit(ctx context.Context, kinds *kinds.Cluster, e *edit) error {
	if !e.stored() || p.ReplaceSpecs {
		return nil
	}
	if p.awaitsFiles(kinds, e.ref()) {
		if refusal := schemaRefusal(kinds, e.doc.Object.Object); refusal != "" {
			e.Action, e.Messages = Fail, append(e.Messages, refused+refusal)
		}
		return nil
	}
	stored, refusal, err := p.cluster.try(ctx, e.doc.Object.Object, e.manager)
	switch {
	case refusal != "":
		e.Action, e.Messages = Fail, append(e.Messages, refused+refusal)
	case e.live != nil && !e.removes() && len(diff(flatten(e.live), flatten(stored))) == 0:
		// Only the server knows all that it would default, drop and rewrite.
		e.Action = Unaffected
	}
	return err
}

// removes reports whether the edit drops a field, which a dry run does not show
// of an object that was applied on the client side.
func (e *edit) removes() bool {
	return slices.ContainsFunc(diff(flatten(e.live), flatten(e.merged)), func(f Field) bool { return f.New == nil })
}

// awaitsFiles reports whether the server cannot judge an object until the files
// are applied, since they define its kind or create its namespace.
func (p *planner) awaitsFiles(kindList *kinds.Cluster, ref object.Ref) bool {
	gk := ref.GVK().GroupKind()
	return slices.ContainsFunc(p.edits, func(e *edit) bool {
		if !e.effective {
			return false
		}
		switch e.kind() {
		case kinds.XRDKind:
			xrd := kindList.Definition(gk)
			return xrd != nil && xrd.Value.Name == e.Object.Name
		case kinds.CRDKind:
			return e.defines() == gk
		}
		return e.live == nil && e.kind() == namespaceKind() && e.Object.Name == ref.Namespace
	})
}

func namespaceKind() schema.GroupKind { return schema.GroupKind{Kind: "Namespace"} }

// schemaRefusal says what a kind's schema has against an object.
func schemaRefusal(kinds *kinds.Cluster, obj Object) (refusal string) {
	kind, err := kinds.Kind(object.RefTo(obj).GVK())
	if err != nil {
		return err.Error()
	}
	var problems []string
	for _, e := range kind.Validate(obj) {
		if object.IsSecret(obj) {
			problems = append(problems, e.Field+": invalid value")
		} else {
			problems = append(problems, strings.TrimPrefix(e.Error(), "<nil>: "))
		}
	}
	return strings.Join(problems, ", ")
}
