package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// What a partial plan says in place of the resources, by the claim's action.
var unrendered = map[Action]string{
	Create: "the Composition decides which are created, and policies judge them then",
	Update: "the Composition decides which change, and it may replace or delete some",
	Delete: "they are deleted with their data, unless a class or a deletion policy keeps them",
}

// A partial is a plan that renders nothing. It reads only the files' own objects, the claim classes beside them,
// and what the server publishes to every user.
type partial struct {
	*planner
	kinds *kinds.Cluster
	plan  *Plan
}

// namespacedOnly reports whether a tenant could apply the documents.
func (p *planner) namespacedOnly(docs []manifest.Document) bool {
	return !slices.ContainsFunc(docs, func(doc manifest.Document) bool {
		kind, served := p.cluster.served.Find(doc.Object.GroupVersionKind())
		return served && !kind.Namespaced
	})
}

func (p *planner) makePartial(ctx context.Context, docs []manifest.Document) (*Plan, error) {
	if docs = slices.DeleteFunc(slices.Clone(docs), neverApplied); len(docs) == 0 {
		return nil, errNothingToPlan
	}
	p.cluster = newSnapshot(p.cluster.client, p.cluster.served)
	p.cluster.source = func(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
		return p.readNamed(ctx, gvk, docs)
	}
	t := &partial{planner: p, plan: &Plan{Partial: true, Counts: map[Action]int{}, Groups: []Group{}}}
	var err error
	if t.kinds, err = p.publishedKinds(ctx, docs); err != nil {
		return nil, err
	}
	for _, doc := range docs {
		e, err := p.readEdit(ctx, t.kinds, doc)
		if err != nil {
			return nil, errors.Wrap(err, doc.String())
		}
		p.edits = append(slices.DeleteFunc(p.edits, func(was *edit) bool { return was.ref().ID() == e.ref().ID() }), e)
	}
	for _, e := range p.edits {
		if err := t.judge(ctx, e); err != nil {
			return nil, errors.Wrap(err, e.doc.String())
		}
		t.plan.Edits = append(t.plan.Edits, e.Edit)
	}
	slices.SortStableFunc(t.plan.Groups, func(a, b Group) int {
		return slices.Index(actions(), a.Action) - slices.Index(actions(), b.Action)
	})
	return t.plan, nil
}

// readNamed reads the objects of a kind that the documents name.
func (p *planner) readNamed(
	ctx context.Context, gvk schema.GroupVersionKind, docs []manifest.Document,
) (*listing, error) {
	l := &listing{byID: map[string]Object{}}
	kind, served := p.cluster.served.Find(gvk)
	if !served {
		return l, p.cluster.served.Unavailable[gvk.GroupVersion()]
	}
	for _, doc := range docs {
		ref := kind.Ref(cmp.Or(doc.Object.GetNamespace(), p.Namespace, metav1.NamespaceDefault), doc.Object.GetName())
		if doc.Object.GroupVersionKind() != gvk || !cluster.ValidKey(ref.Key()) {
			continue
		}
		live, err := p.cluster.client.Resource(kind, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		switch {
		case err == nil:
			l.items, l.byID[ref.ID()] = append(l.items, live.Object), live.Object
		case !apierrors.IsNotFound(err):
			return nil, errors.Wrapf(err, "cannot read %s", ref)
		}
	}
	return l, nil
}

// publishedKinds returns the kinds of the claims and composites among the documents.
func (p *planner) publishedKinds(ctx context.Context, docs []manifest.Document) (*kinds.Cluster, error) {
	var definitions []manifest.Document
	seen := map[schema.GroupKind]bool{}
	for _, doc := range docs {
		kind, _ := p.cluster.served.Find(doc.Object.GroupVersionKind())
		if !kind.Role().Composes() || seen[kind.GVK().GroupKind()] || p.Delete {
			continue
		}
		seen[kind.GVK().GroupKind()] = true
		def, err := p.cluster.client.PublishedDefinition(ctx, kind)
		if err != nil {
			return nil, err
		}
		obj, err := runtime.DefaultUnstructuredConverter.ToUnstructured(def)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read the schema of %s", kind.Name)
		}
		definitions = append(definitions, document(obj))
	}
	return kinds.New(definitions)
}

// judge has the server try an edit, and adds what follows from it to the plan.
func (t *partial) judge(ctx context.Context, e *edit) (err error) {
	kind, _ := t.cluster.served.Find(e.ref().GVK())
	warned := kube.WithWarnings(ctx, func(message string) {
		e.Messages = append(e.Messages, "the API server warns: "+redact.Credentials(message))
	})
	if t.Delete {
		err = t.admitDeletion(warned, kind, e)
	} else {
		err = t.admit(warned, t.kinds, e)
	}
	if err != nil || e.Action == Fail || e.Action == Unaffected {
		return err
	}
	// A new claim that binds a composite gives it another spec.
	binds := object.Value(e.merged, "spec", object.FieldResourceRef) != nil
	t.plan.MayLoseData = t.plan.MayLoseData || e.Action != Create || binds || !kind.Role().Composes()
	if !kind.Role().Composes() {
		t.add(e, Group{Action: Unknown, Kind: kind.Name, Message: "whatever reads or owns it may change too"})
		return nil
	}
	t.plan.Claims++
	own := Group{Action: e.Action, Kind: kind.Name, DryRuns: 1}
	if e.Action != Delete {
		own.Fields = diff(flatten(e.live), flatten(e.merged))
	}
	t.add(e, own)
	if kind.IsClaim() && e.Action != Delete {
		err = t.judgeClass(ctx, e)
	}
	t.add(e, Group{Action: Unknown, Resource: "resources", Message: unrendered[e.Action]})
	return err
}

func (t *partial) admitDeletion(ctx context.Context, kind kube.Kind, e *edit) error {
	if e.live == nil {
		e.Action, e.Messages = Unaffected, append(e.Messages, "it does not exist")
		return nil
	}
	e.Action = Delete
	err := t.cluster.client.Resource(kind, e.Object.Namespace).Delete(ctx, e.Object.Name,
		metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil || !isVerdict(err) {
		return errors.Wrapf(err, "cannot dry-run the deletion of %s", e.Object)
	}
	e.refuse(refused + cluster.Explain(err, e.ref()).Error())
	return nil
}

// add puts a group of one member in the plan, without secret values.
func (t *partial) add(e *edit, g Group) {
	whole := object.Annotation(e.live, object.AnnotationMayHoldSecrets) != ""
	g.Fields = slices.DeleteFunc(g.Fields, func(f Field) bool { return f.Path == "apiVersion" })
	for i := range g.Fields {
		f := &g.Fields[i]
		for _, value := range []*any{&f.Old, &f.New} {
			if text, _ := (*value).(string); whole && *value != nil {
				*value, f.Secret = Masked, true
			} else if masked := redact.Credentials(text); masked != text {
				*value, f.Secret = masked, true
			}
		}
	}
	g.Message, g.Members = redact.Credentials(g.Message), []Member{{Claim: e.Object}}
	if g.Kind == e.Object.Kind {
		g.Members[0].Object = e.Object
	}
	t.plan.Groups = append(t.plan.Groups, g)
	t.plan.Counts[g.Action]++
}
