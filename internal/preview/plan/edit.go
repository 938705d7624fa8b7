package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// An edit is a document, and what applying it would store.
type edit struct {
	Edit
	doc manifest.Document
	// live is nil if the object would be created.
	live, merged Object
	// manager is the field manager that has applied the object so far.
	manager string
	// effective is false for an edit that is refused, held back or no change.
	effective bool
	// from is the package that writes the object, if one does. A hidden edit is shown only as a part of that.
	from   *pkg
	hidden bool
}

// stored reports whether the edit is, so far, a change that the server takes.
func (e *edit) stored() bool { return e.Action == Create || e.Action == Update }

func (e *edit) ref() object.Ref        { return object.Ref(e.Object) }
func (e *edit) kind() schema.GroupKind { return e.ref().GVK().GroupKind() }

// defines returns the kind of an edited CRD.
func (e *edit) defines() schema.GroupKind {
	return schema.GroupKind{
		Group: object.String(e.merged, "spec", "group"), Kind: object.String(e.merged, "spec", "names", "kind"),
	}
}

func (e *edit) refuse(message string) {
	e.Action, e.effective, e.Messages = Fail, false, append(e.Messages, message)
}

var errNothingToPlan = errors.New(
	"there is no Kubernetes object to plan: the input is empty, or holds only other documents")

// neverApplied reports whether a document is for commands, and not for a cluster.
func neverApplied(doc manifest.Document) bool {
	return doc.Object.GroupVersionKind().GroupKind() == manifest.TestKind || xpkg.IsMeta(doc.Object)
}

// readEdits compares the documents with the cluster. Packages come first, since the other
// documents may be of the kinds that they bring.
func (p *planner) readEdits(ctx context.Context, platform, docs []manifest.Document) error {
	var first, rest []manifest.Document
	for _, doc := range apply.Order(docs) {
		switch {
		case neverApplied(doc):
		case steersPackages(doc):
			first = append(first, doc)
		default:
			rest = append(rest, doc)
		}
	}
	if len(first)+len(rest) == 0 {
		return errNothingToPlan
	}
	if err := p.addEdits(ctx, first, first); err != nil {
		return err
	}
	if err := p.planPackages(ctx); err != nil {
		return err
	}
	var packaged []manifest.Document
	for _, e := range p.edits {
		if e.from != nil && e.effective {
			packaged = append(packaged, document(e.merged))
		}
	}
	return p.addEdits(ctx, slices.Concat(platform, rest, packaged), rest)
}

// addEdits reads and checks some documents. A later one replaces an earlier one of its name.
// The definitions are the documents that say which kinds there are.
func (p *planner) addEdits(ctx context.Context, definitions, docs []manifest.Document) error {
	kindList, err := kinds.New(definitions)
	if err != nil {
		return err
	}
	checked, position := len(p.edits), map[string]int{}
	for i, e := range p.edits {
		position[e.ref().ID()] = i
	}
	for _, doc := range docs {
		e, err := p.readEdit(ctx, kindList, doc)
		if err != nil {
			return errors.Wrap(err, doc.String())
		}
		switch i, repeated := position[e.ref().ID()]; {
		case !repeated:
			position[e.ref().ID()], p.edits = len(p.edits), append(p.edits, e)
		case p.edits[i].from == nil:
			p.edits[i] = e
		case p.edits[i].Action != Fail:
			p.edits[i].install(kindList, e.merged)
			p.edits[i].Messages = append(p.edits[i].Messages, "the files have it too, but the package's spec replaces theirs")
		}
	}
	for _, e := range p.edits {
		// A packaged XRD has been checked with its package.
		if e.kind() == kinds.XRDKind && e.from == nil && (e.effective || outOfService(e.live)) {
			if err := p.checkDefinition(ctx, kindList, e); err != nil {
				return err
			}
		}
	}
	added := p.edits[checked:]
	return p.each(ctx, "Checking the files", len(added), dryRunWorkers, func(ctx context.Context, i int) error {
		return p.admit(ctx, kindList, added[i])
	})
}

func (p *planner) readEdit(ctx context.Context, kinds *kinds.Cluster, doc manifest.Document) (_ *edit, err error) {
	if doc.Object.GetName() == "" {
		return nil, errors.New("metadata.name is missing: only a named object can be applied")
	}
	doc.Object = doc.Object.DeepCopy()
	gvk := doc.Object.GroupVersionKind()
	namespaced, known := kinds.Namespaced(gvk.GroupKind())
	if !known {
		kind, _ := p.cluster.served.Find(gvk)
		namespaced = kind.Namespaced
	}
	if doc.Object.SetNamespace(cmp.Or(doc.Object.GetNamespace(), p.Namespace, metav1.NamespaceDefault)); !namespaced {
		doc.Object.SetNamespace("")
	}
	if err := asIntent(doc.Object.Object); err != nil {
		return nil, err
	}
	e := &edit{doc: doc, effective: true, Edit: Edit{Action: Create, Object: kube.Ref(object.RefTo(doc.Object.Object))}}
	if e.live, err = p.cluster.get(ctx, e.ref()); err != nil {
		return nil, err
	}
	if e.merged, e.manager, err = applied(e.live, doc.Object.Object, kinds.Types(gvk)); err != nil || e.live == nil {
		return e, err
	}
	if p.ReplaceSpecs {
		e.merged = runtime.DeepCopyJSON(e.live)
		e.merged["spec"] = runtime.DeepCopyJSONValue(doc.Object.Object["spec"])
	}
	e.compareWithLive(kinds)
	return e, nil
}

// compareWithLive finds whether an edit changes an object that exists.
func (e *edit) compareWithLive(kinds *kinds.Cluster) {
	gvk := e.ref().GVK()
	// A kind that cannot be loaded is the server's to judge.
	was := runtime.DeepCopyJSON(e.live)
	object.Set(was, object.Value(e.merged, "metadata", "managedFields"), "metadata", "managedFields")
	if kind, err := kinds.Kind(gvk); err == nil {
		was["apiVersion"] = e.merged["apiVersion"]
		unknown := kind.Default(e.merged)
		// A field that the kind lacks must still be refused.
		if kind.Default(was); len(unknown) > 0 && len(kind.Prune(runtime.DeepCopyJSON(e.doc.Object.Object))) > 0 {
			was = nil
		}
	}
	if e.Action = Update; fieldset.Equal(was, e.merged) {
		e.Action, e.effective = Unaffected, false
	} else if !fieldset.Equal(was["spec"], e.merged["spec"]) && gvk.GroupKind() != v1.CompositionGVK.GroupKind() {
		// A pass tells one edit of a spec from another by its generation. A Composition's edit has a revision.
		object.Set(e.merged, object.Int(e.live, "metadata", "generation")+1, "metadata", "generation")
	}
}
