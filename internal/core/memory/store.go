package memory

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A store is a Cluster's view of one query.
type store struct {
	cluster *Cluster
	query   cluster.Query
	kind    cluster.Kind
	matches cluster.Matcher
}

func (s *store) Kind() cluster.Kind { return s.kind }

func (s *store) Get(key types.NamespacedName) *cluster.Object {
	if r, _ := s.view(key); r.Matches(s.matches) { // The Base's Kind has reported any failure.
		return r.Object(s.query)
	}
	return nil
}

func (s *store) Fetch(_ context.Context, key types.NamespacedName) (*cluster.Object, error) {
	return s.read(key)
}

func (s *store) read(key types.NamespacedName) (*cluster.Object, error) {
	r, err := s.view(key)
	return r.Object(s.query), err
}

func (s *store) List() []*cluster.Object {
	found, _ := s.cluster.List(s.query) // The Base's Kind has reported any failure.
	return found
}

func (s *store) OfTenant(namespace string) []*cluster.Object {
	return slices.DeleteFunc(s.List(), func(o *cluster.Object) bool { return o.Tenant != namespace })
}

func (s *store) Linked(link string) []*cluster.Object {
	return s.withWrites(s.cluster.base.Linked(s.query, link), link)
}

// view returns an object as the store's readers see it. The controller of a claim or
// composite sees only what is stored, or it would fight with a report of its own status.
func (s *store) view(key types.NamespacedName) (*Record, error) {
	e := s.cluster.written[s.query.GVK.GroupKind()][key]
	if e == nil || s.query.Index == cluster.ByClaim || s.query.Index == cluster.ByComposite {
		return s.cluster.find(s.query, key)
	}
	if e.reported == nil {
		e.reported = NewRecord(s.cluster.admission.Reported(e.doc, e.applied)).ConvertedBy(e.converter)
	}
	return e.reported, nil
}

// withWrites brings some of the Base's objects up to date. A link, unless empty, narrows what is added.
func (s *store) withWrites(found []*cluster.Object, link string) []*cluster.Object {
	written := s.cluster.written[s.query.GVK.GroupKind()]
	found = slices.DeleteFunc(slices.Clone(found), func(o *cluster.Object) bool {
		_, replaced := written[o.Key]
		return replaced
	})
	for key, e := range written {
		if e == nil || link != "" && e.Object(s.query).Link != link && e.Object(s.query).External != link {
			continue
		}
		if o := s.Get(key); o != nil {
			found = append(found, o)
		}
	}
	return found
}

func (s *store) Apply(
	_ context.Context, intent map[string]any, manager string, p cluster.Precondition, sub ...string,
) (*cluster.Object, error) {
	live, err := s.current(object.KeyOf(intent), p)
	if err != nil {
		return nil, err
	}
	if unknown := s.cluster.admission.Prune(copyOf(intent)); len(unknown) > 0 {
		return nil, refusal(&unknownFields{kind: s.query.GVK.Kind, paths: unknown})
	}
	obj, err := s.manager(manager, sub).Apply(live, intent)
	if err != nil {
		return nil, refusal(err)
	}
	if len(sub) > 0 {
		return s.commit(live, obj, StatusApplied, nil)
	}
	return s.commit(live, obj, Applied, intent)
}

func (s *store) Preview(_ context.Context, intent map[string]any, _ bool) (*unstructured.Unstructured, error) {
	obj := copyOf(intent)
	s.cluster.admission.Prune(obj)
	return &unstructured.Unstructured{Object: obj}, nil
}

func (s *store) Create(_ context.Context, u *unstructured.Unstructured) (*cluster.Object, error) {
	if _, err := s.current(object.KeyOf(u.Object), cluster.IfAbsent()); err != nil {
		return nil, apierrors.NewAlreadyExists(s.kind.Resource.GroupResource(), u.GetName())
	}
	return s.commit(nil, copyOf(u.Object), Updated, nil)
}

func (s *store) Update(_ context.Context, u *unstructured.Unstructured, sub ...string) (*cluster.Object, error) {
	key := object.KeyOf(u.Object)
	read := &cluster.Object{UID: u.GetUID(), ResourceVersion: u.GetResourceVersion()}
	live, err := s.current(key, cluster.IfUnchanged(read))
	if err != nil {
		return nil, err
	}
	if len(sub) == 0 {
		return s.update(live, copyOf(u.Object))
	}
	// Nobody applies to a status that is replaced whole, so its owners do not matter.
	obj := object.WithMetadata(live, nil)
	obj["status"] = copyOf(object.Map(u.Object, "status"))
	return s.commit(live, obj, Updated, nil)
}

func (s *store) Merge(_ context.Context, o *cluster.Object, patch map[string]any) (*cluster.Object, error) {
	live, err := s.current(o.Key, cluster.IfUnchanged(o))
	if err != nil {
		return nil, err
	}
	patch = copyOf(patch)
	obj := object.WithMetadata(object.Merge(live, patch, object.MergeRules{NullRemoves: true}), nil)
	if takesFields(o, patch) {
		return s.update(live, obj)
	}
	return s.commit(live, obj, Updated, nil) // Recording owners is most of the cost of a write.
}

// takesFields reports whether a patch sets a field that a claim or composite has applied.
func takesFields(o *cluster.Object, patch map[string]any, at ...string) bool {
	for name, value := range patch {
		path := append(slices.Clip(at), name)
		if inner, ok := value.(map[string]any); ok && takesFields(o, inner, path...) || !ok && o.OwnedAbove(path...) {
			return true
		}
	}
	return false
}

// Delete leaves an object's dependents alone: memory has no garbage collector.
func (s *store) Delete(_ context.Context, o *cluster.Object, _ metav1.DeletionPropagation) error {
	live, err := s.current(o.Key, cluster.IfUnchanged(o))
	if err != nil {
		return err
	}
	obj := copyOf(live)
	object.Set(obj, Epoch.Format(time.RFC3339), "metadata", "deletionTimestamp")
	_, err = s.commit(live, obj, Updated, nil)
	return err
}

func (s *store) update(live, obj map[string]any) (*cluster.Object, error) {
	obj, err := s.manager(object.ManagerEngine, nil).write(live, obj, false)
	if err != nil {
		return nil, refusal(err)
	}
	return s.commit(live, obj, Updated, nil)
}

func (s *store) manager(name string, sub []string) Manager {
	return Manager{Name: name, Subresource: strings.Join(sub, "/"), Types: s.cluster.admission.Types(s.query.GVK)}
}

// current returns the object that a write is for, or nil, provided that the precondition holds.
func (s *store) current(key types.NamespacedName, p cluster.Precondition) (map[string]any, error) {
	r, err := s.cluster.find(s.query, key)
	live := r.At(s.query.GVK)
	u, resource := &unstructured.Unstructured{Object: live}, s.kind.Resource.GroupResource()
	switch {
	case err != nil, p.Object == nil && live == nil:
		return nil, err
	case live == nil:
		return nil, apierrors.NewNotFound(resource, key.Name)
	case p.Object == nil, p.Object.UID != u.GetUID(), p.Unchanged && p.Object.ResourceVersion != u.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, key.Name, errors.New("the object has changed"))
	}
	return live, nil
}

// commit admits and stores obj in place of live, which is nil for a new object.
func (s *store) commit(live, obj map[string]any, w Write, applied map[string]any) (*cluster.Object, error) {
	if err := s.cluster.admission.Admit(obj, w); err != nil {
		return nil, err
	}
	ref, u := object.RefTo(obj), &unstructured.Unstructured{Object: obj}
	if fieldset.Equal(live, obj) {
		return s.read(ref.Key())
	}
	if u.GetUID() == "" {
		u.SetUID(DerivedUID(uuid.NameSpaceURL, ref))
	}
	version, _ := strconv.Atoi(u.GetResourceVersion()) // A new object has none.
	u.SetResourceVersion(strconv.Itoa(version + 1))
	if live == nil || !fieldset.Equal(desiredState(live), desiredState(obj)) {
		u.SetGeneration(u.GetGeneration() + 1)
	}
	e := &entry{Record: NewRecord(obj).ConvertedBy(s.kind.Converter), applied: applied}
	if last := s.cluster.written[ref.GVK().GroupKind()][ref.Key()]; last != nil && applied == nil {
		e.applied = last.applied
	}
	if u.GetDeletionTimestamp() != nil && len(u.GetFinalizers()) == 0 {
		s.cluster.Remove(ref)
		return e.Object(s.query), nil
	}
	s.cluster.set(ref, e)
	return s.read(ref.Key())
}

// desiredState returns the fields whose change makes a new generation.
func desiredState(obj map[string]any) map[string]any {
	obj = maps.Clone(obj)
	delete(obj, "metadata")
	delete(obj, "status")
	return obj
}

// Epoch is the time at which everything in memory happens.
var Epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// DerivedUID returns a UID that is always the same for one object, within one space.
func DerivedUID(space uuid.UUID, ref object.Ref) types.UID {
	return types.UID(uuid.NewSHA1(space, []byte(ref.ID())).String())
}

// Refused starts the message for a write that a real server would not take.
const Refused = "the API server would refuse it"

func refusal(err error) error { return errors.Wrap(err, Refused) }

type unknownFields struct {
	kind  string
	paths []string
}

func (e *unknownFields) Unwrap() error { return cluster.ErrUnknownField }

func (e *unknownFields) Error() string {
	var problems []string
	for _, path := range e.paths {
		problems = append(problems, path+": kind "+e.kind+" "+cluster.ErrUnknownField.Error())
	}
	return xrd.Summary(problems)
}
