package trace

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// How the engine's messages list a composite's resources:
//
//	Unready resources: app, db. app: waits for db; db (Part p): no endpoint
const (
	headingUnready  = "Unready resources: "
	headingUnsynced = "Unsynced resources: "
	ellipsis        = " [...]"
)

// A resourceReport is what the status of a composite says about one of its resources.
type resourceReport struct {
	// ready is True or False, or empty if the composite does not say.
	ready  string
	failed bool
	// cause says why the resource failed or, if it did not, why it is not ready.
	cause string
	// stale says that ready is about an older generation of the composite.
	stale bool
	// healthy is set if the composite's Healthy condition names this resource. It is
	// that condition, with only this resource's part of the message.
	healthy object.Condition
}

// A compositeReport is what the status of a composite says about all its resources.
type compositeReport struct {
	// names holds the resource names, by the IDs of their objects.
	names map[string]string
	// recorded is false if the composite has objects but no record of their resource names.
	recorded          bool
	unready, unsynced summary
	allReady, stale   bool
	// healthy is the composite's condition of that type, and unhealthy the resources that it lists.
	healthy   object.Condition
	unhealthy summary
}

// A summary is one message's list of resources.
type summary struct {
	findings map[string]finding
	// last is the last whole name in a truncated list, which says nothing about later names.
	last string
}

type finding struct {
	ref   object.Ref
	cause string
}

func reportOf(xr object.Composite) compositeReport {
	var ids map[string]string
	// Without the annotation, only the resources' own conditions tell.
	_ = json.Unmarshal([]byte(object.Annotation(xr.Object, object.AnnotationResources)), &ids)
	all := xr.ResourceRefs()
	r := compositeReport{names: map[string]string{}, recorded: ids != nil || len(all) == 0}
	for name, id := range ids {
		r.names[id] = name
	}
	if xr.GetDeletionTimestamp() != nil {
		return r
	}
	refs := map[string]object.Ref{}
	for _, ref := range all {
		refs[r.names[ref.ID()]] = ref
	}
	conditions := object.ConditionsOf(xr.Object)
	ready := conditions.Get(object.TypeReady)
	r.allReady, r.stale = ready.Status == object.True, health.DescribesOlder(xr.Object, ready)
	r.unready = parseSummary(ready.Message, headingUnready, refs)
	r.unsynced = parseSummary(conditions.Get(object.TypeSynced).Message, headingUnsynced, refs)
	r.healthy = health.Of(xr.Object)
	if r.unhealthy = parseSummary(r.healthy.Message, health.HeadingFailing, refs); r.unhealthy.findings == nil {
		r.unhealthy = parseSummary(r.healthy.Message, health.HeadingWaiting, refs)
	}
	return r
}

func (r compositeReport) about(name string) resourceReport {
	v := resourceReport{stale: r.stale}
	f, unready := r.unready.findings[name]
	switch {
	case unready:
		v.ready, v.cause = object.False, f.cause
	case r.allReady, name != "" && r.unready.findings != nil && (r.unready.last == "" || name < r.unready.last):
		v.ready = object.True
	}
	if f, failed := r.unsynced.findings[name]; failed {
		v.failed, v.cause = true, f.cause
	}
	if f, listed := r.unhealthy.findings[name]; listed {
		v.healthy = r.healthy
		v.healthy.Message = f.cause
	}
	return v
}

// uncreated returns the resources that the messages name, but that have no object.
func (r compositeReport) uncreated() []Object {
	if !r.recorded {
		return nil
	}
	found := map[string]finding{}
	maps.Copy(found, r.unready.findings)
	maps.Copy(found, r.unsynced.findings)
	for _, name := range r.names {
		delete(found, name)
	}
	var out []Object
	for _, name := range slices.Sorted(maps.Keys(found)) {
		ref := found[name].ref
		out = append(out, Object{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, ResourceName: name})
	}
	return out
}

// parseSummary reads a message that has the heading. A cause may quote a nested
// composite's summary, so details are told apart by their objects, in refs.
func parseSummary(message, heading string, refs map[string]object.Ref) summary {
	text, ok := strings.CutPrefix(message, heading)
	if !ok {
		return summary{}
	}
	list, details, whole := strings.Cut(text, ". ")
	names := strings.Split(list, ", ")
	s := summary{findings: map[string]finding{}}
	if !whole && strings.HasSuffix(list, ellipsis) {
		if names = names[:len(names)-1]; len(names) == 0 {
			return summary{}
		}
		s.last = names[len(names)-1]
	}

	details, previous := "; "+details, ""
	finish := func(cause string) {
		if previous != "" {
			s.findings[previous] = finding{s.findings[previous].ref, cause}
		}
	}
	for _, name := range names {
		before, ref, after, found := cutDetail(details, name, refs[name])
		s.findings[name] = finding{ref: ref}
		if found {
			finish(before)
			details, previous = after, name
		}
	}
	finish(details)
	return s
}

// cutDetail cuts text around the label of a resource's detail.
func cutDetail(text, name string, known object.Ref) (before string, ref object.Ref, after string, found bool) {
	if before, after, found = strings.Cut(text, "; "+name+" ("+known.String()+"): "); found {
		return before, known, after, true
	}
	if before, after, found = strings.Cut(text, "; "+name+": "); found || known.Name != "" {
		return before, known, after, found
	}
	before, after, _ = strings.Cut(text, "; "+name+" (")
	label, after, found := strings.Cut(after, "): ")
	if !found {
		return "", ref, "", false
	}
	kind, key, _ := strings.Cut(label, " ")
	ref = object.Ref{Kind: kind, Name: key}
	if namespace, name, namespaced := strings.Cut(key, "/"); namespaced {
		ref.Namespace, ref.Name = namespace, name
	}
	return before, ref, after, true
}

// failure returns why the resource failed.
func (v resourceReport) failure() string {
	return cmp.Or(v.cause, "its composite reports a failure, but explains only those of its first resources")
}
