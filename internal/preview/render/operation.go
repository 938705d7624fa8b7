package render

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/operation"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// IsOperation reports whether RenderOperation takes a document.
func IsOperation(doc manifest.Document) bool {
	return slices.Contains(
		[]schema.GroupVersionKind{ops.OperationGVK, ops.CronOperationGVK, ops.WatchOperationGVK, tenon.ActionRunGVK},
		doc.Object.GroupVersionKind())
}

// Operations returns the documents that RenderOperation takes.
func (r *Renderer) Operations() []manifest.Document {
	return slices.DeleteFunc(slices.Clone(r.cluster.Others), func(doc manifest.Document) bool { return !IsOperation(doc) })
}

// An OperationResult is what one try of some operations would do.
type OperationResult struct {
	// Documents has each Operation or ActionRun with its status, and then what it applies.
	Documents []Document
	// Remarks say what is left waiting.
	Remarks []string
}

// RenderOperation runs an Operation or an ActionRun in memory. For a CronOperation it runs one Operation, and for a
// WatchOperation one for each document that it selects. The Input's Object is ignored.
func (r *Renderer) RenderOperation(
	ctx context.Context, doc manifest.Document, in Input, v View,
) (out OperationResult, _ error) {
	if _, err := r.admit(r.asStored(doc.Object.Object), true); err != nil {
		return out, err
	}
	runs, err := r.runsOf(ctx, doc)
	if err == nil && len(runs) == 0 {
		out.Remarks = []string{"it selects none of the objects in the files: add one to see what would run"}
	}
	for _, run := range runs {
		t := r.newTree(ctx, in, map[string]bool{})
		err = cmp.Or(err, t.runOperation(ctx, r.asStored(run), v, &out))
	}
	return out, err
}

func (r *Renderer) runsOf(ctx context.Context, doc manifest.Document) ([]Object, error) {
	var created []*ops.Operation
	switch doc.Object.GroupVersionKind() {
	case ops.CronOperationGVK:
		c, err := kinds.Decode[ops.CronOperation](r.cluster, doc)
		if err != nil {
			return nil, err
		}
		schedule, err := operation.ParseSchedule(c.Value.Spec.Schedule)
		if err != nil {
			return nil, errors.Errorf("spec.schedule %v", err)
		}
		_, first := schedule.Around(memory.Epoch, memory.Epoch)
		created = append(created, operation.Scheduled(c.Value, first))
	case ops.WatchOperationGVK:
		w, err := kinds.Decode[ops.WatchOperation](r.cluster, doc)
		if err != nil {
			return nil, err
		}
		if created, err = r.triggered(ctx, w.Value); err != nil {
			return nil, errors.Wrap(err, "spec.watch")
		}
	default:
		return []Object{doc.Object.Object}, nil
	}
	runs := make([]Object, len(created))
	for i, op := range created {
		var err error
		if runs[i], err = asObject(op); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (r *Renderer) triggered(ctx context.Context, w *ops.WatchOperation) ([]*ops.Operation, error) {
	q, err := operation.WatchQuery(w.Spec.Watch)
	if err != nil {
		return nil, err
	}
	watched, err := r.newTree(ctx, Input{}, nil).memory.List(q)
	slices.SortFunc(watched, func(a, b *cluster.Object) int { return cmp.Compare(a.Key.String(), b.Key.String()) })
	var created []*ops.Operation
	for _, o := range watched {
		change := operation.Change{Key: o.Key, UID: o.UID, ResourceVersion: cmp.Or(o.ResourceVersion, "1")}
		created = append(created, operation.Triggered(w, change))
	}
	return created, err
}

// runOperation runs the engine's pass once, over the tree's memory.
func (t *tree) runOperation(ctx context.Context, run Object, v View, out *OperationResult) error {
	if object.KeyOf(run).Name == "" {
		object.Set(run, object.String(run, "metadata", "generateName")+"xxxxx", "metadata", "name")
	}
	ref := object.RefTo(run)
	t.memory = memory.New(base{t.Renderer, ctx}, operationAdmission{admission{t}})
	if err := t.renderClaimOf(ctx, run); err != nil {
		return err
	}
	run = object.WithoutAnnotations(object.Without(run, "status"), object.AnnotationIdentity)
	t.identify(run)
	t.memory.Put(run)
	stored, store, err := t.memory.Get(cluster.Query{GVK: ref.GVK()}, ref.Key())
	if err != nil {
		return err
	}
	runner := &operation.Runner{
		Clock: fixedClock(memory.Epoch), Functions: t.functions, Holder: "render", Seed: 1,
		Platform: platform.New(definitions{t}, selection.Selector{}),
		Context:  t.input.Context,
	}
	result, err := runner.Run(ctx, t.memory, store, stored)
	if err != nil {
		return err
	}
	run = t.current(ref.GVK(), ref.Key())
	if synced := object.ConditionOf(run, object.TypeSynced); synced.Status == object.False {
		return errors.New(synced.Message)
	}
	if succeeded := object.ConditionOf(run, ops.TypeSucceeded); succeeded.Status != object.True {
		out.Remarks = append(out.Remarks, succeeded.Message)
	}
	out.Documents = append(out.Documents, t.operationDocuments(run, result, v)...)
	return nil
}

// renderClaimOf renders the claim of an ActionRun, so that it has a composite and resources. The pass reports an
// Action or a claim that the files lack.
func (t *tree) renderClaimOf(ctx context.Context, run Object) error {
	_, resource := operation.SplitName(object.String(run, "spec", "actionRef", "name"))
	for _, doc := range t.Inputs() {
		claim := t.asStored(doc.Object.Object)
		ref := object.RefTo(claim)
		if t.kindFor(ref.GVK()).Resource.GroupResource().String() == resource &&
			ref.Namespace == object.KeyOf(run).Namespace && ref.Name == object.String(run, "spec", "claimRef", "name") {
			t.input.Object = claim
			return errors.Wrapf(t.render(ctx).Failure(), "cannot render %s", ref)
		}
	}
	return nil
}

func (t *tree) operationDocuments(run Object, result operation.Result, v View) []Document {
	shown := object.UnownedIntent(run, object.RefTo(run))
	status := object.Without(object.CloneMap(object.Map(run, "status")), "startTime", "claimUID")
	for _, item := range object.Slice(status, object.FieldConditions) {
		condition, _ := item.(Object)
		maps.DeleteFunc(condition, func(key string, _ any) bool {
			return key == "lastTransitionTime" || key == "observedGeneration"
		})
	}
	if shown["status"] = status; v.Brief {
		delete(shown, "spec")
	}
	docs := []Document{{Object: shown}}
	for _, item := range object.Slice(status, "appliedResourceRefs") {
		applied, _ := item.(Object)
		ref, _ := object.RefAt(applied)
		doc := Document{Path: object.String(applied, "resourceName")}
		doc.Object = object.UnownedIntent(t.current(ref.GVK(), ref.Key()), ref)
		docs = append(docs, doc)
	}
	if result.State == nil {
		return docs
	}
	for _, r := range result.State.Results {
		if v.Results {
			docs = append(docs, Document{Object: resultDocument("", r)})
		}
	}
	if v.Context {
		docs = append(docs,
			Document{Object: Object{"apiVersion": resultAPIVersion, "kind": "Context", "fields": result.State.Context}})
	}
	return docs
}

// operationAdmission lets AssumeReady cover what an operation applies, which has no owner.
type operationAdmission struct{ admission }

func (a operationAdmission) Reported(obj, applied Object) Object {
	obj = a.admission.Reported(obj, applied)
	conditions := object.ConditionsOf(obj)
	if !a.input.AssumeReady || applied == nil || conditions.Get(object.TypeReady).Type != "" {
		return obj
	}
	status := Object{object.FieldConditions: conditions.With(memory.Epoch, object.Available()).Value()}
	return object.Merge(obj, Object{"status": status}, object.MergeRules{})
}
