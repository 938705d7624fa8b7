package operation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// maxStarts is how many Operations one pass creates. Each of them starts another pass.
const maxStarts = 32

// A Change is a version of a watched object, or its deletion.
type Change struct {
	Key             types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Deleted         bool
}

// WatchMemory is what the passes over one WatchOperation remember. It tells a deletion, and a write that changed
// nothing. All else is in the status.
type WatchMemory struct {
	watch   string
	handled map[types.UID]handledChange
}

type handledChange struct {
	Change
	// content is a digest of the object without its resource version and its field managers.
	content string
}

// WatchQuery returns the query for a WatchOperation's objects. Its error is about spec.watch.
func WatchQuery(w ops.Watch) (cluster.Query, error) {
	selector, err := labels.ValidatedSelectorFromSet(w.MatchLabels)
	if err != nil {
		return cluster.Query{}, errors.Wrap(err, "matchLabels is not valid")
	}
	if !cluster.ValidKey(types.NamespacedName{Namespace: w.Namespace}) {
		return cluster.Query{}, errors.Errorf("%q is not a valid namespace", w.Namespace)
	}
	// Every object matches the field selector. It keeps the store from being shared with a writer, whose responses
	// would overtake the watch, so that changes would not arrive in order.
	return cluster.Query{
		GVK: schema.FromAPIVersionAndKind(w.APIVersion, w.Kind), Namespace: w.Namespace, Labels: selector.String(),
		Fields: "metadata.name!=-",
	}, nil
}

// Triggered returns the Operation that a WatchOperation creates for a change.
func Triggered(w *ops.WatchOperation, c Change) *ops.Operation {
	kind, version := w.Spec.Watch, c.ResourceVersion
	if c.Deleted {
		version = ops.DeletedVersion
	}
	op := fromTemplate(w.Spec.OperationTemplate, w, ops.LabelWatchOperation, shortDigest(fmt.Sprint(w.UID, c)))
	maps.Copy(op.Annotations, map[string]string{
		ops.AnnotationWatchedAPIVersion: kind.APIVersion, ops.AnnotationWatchedKind: kind.Kind,
		ops.AnnotationWatchedName: c.Key.Name, ops.AnnotationWatchedResourceVersion: version,
	})
	if c.Key.Namespace != "" {
		op.Annotations[ops.AnnotationWatchedNamespace] = c.Key.Namespace
	}
	for i := range op.Spec.Pipeline {
		s := &op.Spec.Pipeline[i]
		if s.Requirements == nil {
			s.Requirements = &v1.FunctionRequirements{}
		}
		if at := watchedIndex(s); at >= 0 {
			s.Requirements.RequiredResources = slices.Delete(s.Requirements.RequiredResources, at, at+1)
		}
		s.Requirements.RequiredResources = append(s.Requirements.RequiredResources, v1.RequiredResourceSelector{
			RequirementName: ops.RequirementWatched, APIVersion: kind.APIVersion, Kind: kind.Kind,
			Namespace: c.Key.Namespace, Name: c.Key.Name,
		})
	}
	return op
}

func shortDigest(s string) string { return text.Digest(s, 4)[:7] }

// renamedIfTaken gives an Operation another name while one for another change has its name.
func (p *parent) renamedIfTaken(op *ops.Operation) *ops.Operation {
	for {
		existing := p.Children.Get(types.NamespacedName{Name: op.Name})
		if existing == nil {
			return op
		}
		other, version := existing.Decode().GetAnnotations(), ops.AnnotationWatchedResourceVersion
		if watchedBy(other) == watchedBy(op.Annotations) && other[version] == op.Annotations[version] {
			return op
		}
		op.Name = p.Stored.Key.Name + "-" + shortDigest(op.Name)
	}
}

// Watch is the pass over a WatchOperation.
func Watch(ctx context.Context, in ParentPass, c cluster.Cluster, m *WatchMemory) (cluster.Result, error) {
	w := &ops.WatchOperation{}
	p := &parent{
		ParentPass: in, own: newRecord(in.Store, in.Stored), spec: &w.Spec.ParentSpec, status: &w.Status.ParentStatus,
	}
	if err := decode(p.own.Object, w); err != nil || in.Stored.Deleting {
		return p.out, err
	}
	if meta.IsPaused(w) {
		p.report(ops.TypeWatching, ops.ReasonWatchPaused, object.Paused())
		return p.finish(ctx, &w.Status, nil)
	}
	var objects []*cluster.Object
	q, err := WatchQuery(w.Spec.Watch)
	if err == nil {
		objects, err = c.List(q)
	}
	if errors.Is(err, cluster.ErrLoading) {
		return p.out, nil
	}
	if err != nil {
		p.report(ops.TypeWatching, ops.ReasonWatchFailed, object.Unsynced("spec.watch: "+err.Error()))
		return p.finish(ctx, &w.Status, nil)
	}
	// Reacting to itself or to its own Operations would never end.
	objects = slices.DeleteFunc(objects, func(o *cluster.Object) bool { return o.UID == w.UID || o.Controller == w.UID })
	w.Status.WatchingResources = int64(len(objects))
	p.report(ops.TypeWatching, ops.ReasonWatchActive, object.Synced(""))
	return p.finish(ctx, &w.Status, p.startChanges(ctx, w, objects, m))
}

// startChanges handles the changes in order, and stops at one that has to wait. The status then needs only the last
// version to say which have been handled. Changes of one object that arrive meanwhile are merged.
func (p *parent) startChanges(
	ctx context.Context, w *ops.WatchOperation, objects []*cluster.Object, m *WatchMemory,
) error {
	watch := text.Digest(fmt.Sprint(w.UID, w.Spec.Watch), 8)
	if m.watch != watch {
		*m = WatchMemory{watch: watch, handled: map[types.UID]handledChange{}}
	}
	if s := w.Status.Handled; s != nil && s.Watch != watch {
		w.Status.Handled = nil
	}
	starts, present := 0, make(map[types.UID]*cluster.Object, len(objects))
	for _, o := range objects {
		present[o.UID] = o
	}
	for _, change := range m.changes(present, w.Status.Handled) {
		// A pass may handle few of many changes, so it reads no content ahead.
		c := handledChange{Change: change}
		if !c.Deleted {
			c.content = contentOf(present[c.UID])
		}
		if was, known := m.handled[c.UID]; c.Deleted || !known || was.content != c.content {
			if starts++; starts > maxStarts {
				return nil
			}
			if started, err := p.start(ctx, p.renamedIfTaken(Triggered(w, c.Change))); !started {
				return err
			}
			w.Status.LastScheduleTime = &metav1.Time{Time: p.Now}
		}
		if c.Deleted {
			delete(m.handled, c.UID)
			continue
		}
		m.handled[c.UID] = c
		w.Status.Handled = &ops.WatchPosition{Watch: watch, ResourceVersion: c.ResourceVersion}
	}
	return nil
}

// changes returns the deletions, and then the versions after a position, in order. The position may be nil.
func (m *WatchMemory) changes(present map[types.UID]*cluster.Object, position *ops.WatchPosition) []Change {
	var changed, deleted []Change
	for uid, o := range present {
		c := Change{Key: o.Key, UID: uid, ResourceVersion: o.ResourceVersion}
		if position == nil || compareVersions(o.ResourceVersion, position.ResourceVersion) > 0 {
			changed = append(changed, c)
		} else if _, known := m.handled[uid]; !known {
			m.handled[uid] = handledChange{c, contentOf(o)}
		}
	}
	for uid, c := range m.handled {
		if c.Deleted = present[uid] == nil; c.Deleted {
			deleted = append(deleted, c.Change)
		}
	}
	byVersion := func(a, b Change) int { return compareVersions(a.ResourceVersion, b.ResourceVersion) }
	slices.SortFunc(deleted, byVersion)
	slices.SortFunc(changed, byVersion)
	return append(deleted, changed...)
}

// contentOf leaves out what an apply changes when it sets the values that an object has. Each Operation has its own
// field manager, so one that labels the watched object would otherwise cause the next, without end.
func contentOf(o *cluster.Object) string {
	obj := o.Decode().Object
	delete(object.Map(obj, "metadata"), "resourceVersion")
	data, _ := json.Marshal(obj) // It was decoded from JSON.
	return text.Digest(data, 16)
}

func compareVersions(a, b string) int {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return strings.Compare(a, b)
	}
	return order
}
