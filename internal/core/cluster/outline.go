package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"unique"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/jsonscan"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// An Outline is an object as the server sent it, with the places of what a Store
// needs. Every write comes back twice, as a response and from the watch, and the
// second gets no further than this.
type Outline struct {
	Key     types.NamespacedName
	version string
	// typed is false for the item of a list that leaves out its kind.
	typed bool

	// These are texts.
	uid, controller, created, deleted, applied, secretType []byte
	externalName, identity, releasedFrom                   []byte
	// These are JSON.
	generation, labels, spec, claimRef, resourceRef, revisionRef, conditions []byte
	entries                                                                  []entry
	// whole is the object, and managedFields the span of that member within it.
	whole         []byte
	managedFields [2]int
}

// An entry is one of managedFields.
type entry struct {
	manager, operation, subresource []byte
	fields                          []byte
}

// OutlineOf reads the JSON of one object.
func OutlineOf(data []byte) (o *Outline, err error) {
	err = jsonscan.Walk(data, func(c *jsonscan.Cursor) { o = ReadOutline(c) })
	return o, err
}

// ReadOutline reads the object at a cursor.
func ReadOutline(c *jsonscan.Cursor) *Outline {
	o := &Outline{}
	text, before := c.Span(func() { o.readMembers(c) })
	if c.Err == nil && o.Key.Name == "" {
		c.Err = errors.New("it has no metadata.name")
	}
	if c.Err != nil {
		return o
	}
	brace := bytes.IndexByte(text, '{')
	start := before + brace
	o.whole = text[brace:]
	if o.managedFields[1] > 0 {
		o.managedFields[0], o.managedFields[1] = o.managedFields[0]-start, o.managedFields[1]-start
	}
	return o
}

func (o *Outline) readMembers(c *jsonscan.Cursor) {
	c.Members(func(name []byte) {
		switch string(name) {
		case "metadata":
			o.readMetadata(c)
		case "kind":
			o.typed = len(c.Text()) > 0
		case "type":
			o.secretType = c.Text()
		case "spec":
			o.spec, _ = c.Span(func() { o.readSpec(c) })
		case "status":
			c.Members(func(name []byte) {
				if value := c.Raw(); string(name) == object.FieldConditions {
					o.conditions = value
				}
			})
		default:
			c.Raw()
		}
	})
}

func (o *Outline) readSpec(c *jsonscan.Cursor) {
	c.Members(func(name []byte) {
		switch string(name) {
		case object.FieldClaimRef:
			o.claimRef = c.Raw()
		case object.FieldResourceRef:
			o.resourceRef = c.Raw()
		case object.FieldRevision:
			o.revisionRef = c.Raw()
		case "crossplane":
			c.Members(func(name []byte) {
				if value := c.Raw(); string(name) == object.FieldRevision {
					o.revisionRef = value
				}
			})
		default:
			c.Raw()
		}
	})
}

func (o *Outline) readAnnotations(c *jsonscan.Cursor) {
	c.Members(func(name []byte) {
		switch string(name) {
		case object.AnnotationApplied:
			o.applied = c.Text()
		case meta.AnnotationKeyExternalName:
			o.externalName = c.Text()
		case object.AnnotationIdentity:
			o.identity = c.Text()
		case object.AnnotationReleasedFrom:
			o.releasedFrom = c.Text()
		default:
			c.Raw()
		}
	})
}

func (o *Outline) readMetadata(c *jsonscan.Cursor) {
	c.Members(func(name []byte) {
		switch string(name) {
		case "name":
			o.Key.Name = string(c.Text())
		case "namespace":
			o.Key.Namespace = c.Name(c.Text())
		case "resourceVersion":
			o.version = string(c.Text())
		case "uid":
			o.uid = c.Text()
		case "generation":
			o.generation = c.Raw()
		case "creationTimestamp":
			o.created = c.Text()
		case "deletionTimestamp":
			o.deleted = c.Text()
		case "labels":
			o.labels = c.Raw()
		case "annotations":
			o.readAnnotations(c)
		case "ownerReferences":
			c.Items(func() { o.readOwner(c) })
		case "managedFields":
			o.managedFields[0] = c.Offset()
			c.Items(func() { o.entries = append(o.entries, readEntry(c)) })
			o.managedFields[1] = c.Offset()
		default:
			c.Raw()
		}
	})
}

func (o *Outline) readOwner(c *jsonscan.Cursor) {
	var uid []byte
	controls := false
	c.Members(func(name []byte) {
		switch string(name) {
		case "uid":
			uid = c.Text()
		case "controller":
			controls = string(c.Raw()) == "true"
		default:
			c.Raw()
		}
	})
	if controls && o.controller == nil {
		o.controller = uid
	}
}

func readEntry(c *jsonscan.Cursor) (e entry) {
	c.Members(func(name []byte) {
		switch string(name) {
		case "manager":
			e.manager = c.Text()
		case "operation":
			e.operation = c.Text()
		case "subresource":
			e.subresource = c.Text()
		case "fieldsV1":
			e.fields = c.Raw()
		default:
			c.Raw()
		}
	})
	return e
}

func (o *Outline) labelSet() labels.Set {
	set := labels.Set{}
	if o.labels != nil {
		_ = jsonscan.Walk(o.labels, func(c *jsonscan.Cursor) { // It has been walked before.
			c.Members(func(name []byte) { set[c.Name(name)] = string(c.Text()) })
		})
	}
	return set
}

// Matches reports whether a query selects the object.
func (o *Outline) Matches(m Matcher) bool { return m(o.Key, string(o.secretType), o.labelSet) }

// Is reports whether the outline is of that version of that object.
func (o *Outline) Is(held *Object) bool {
	return held != nil && held.ResourceVersion == o.version && string(held.UID) == string(o.uid)
}

// Object copies what a store of the query holds of the outline.
func (o *Outline) Object(q Query) (*Object, error) {
	out := &Object{
		Key: o.Key, UID: types.UID(o.uid), ResourceVersion: o.version, Controller: types.UID(o.controller),
		Deleting: len(o.deleted) > 0, Applied: string(o.applied), Tenant: o.Key.Namespace,
		json: o.document(q),
	}
	switch q.Index {
	case ByController:
		out.Link, out.External = string(out.Controller), o.external()
	case ByClaim:
		o.describeComposite(out)
	case ByComposite:
		out.Link = object.String(jsonscan.Object(o.resourceRef), "name")
	case NoIndex:
	}
	if q.Index == ByClaim || q.Index == ByComposite {
		out.generation, out.revision = unique.Make(string(o.generation)), unique.Make(string(o.revisionRef))
	}
	if q.Index != ByController {
		conditions, _ := jsonscan.Value(o.conditions).([]any)
		out.Health = healthOf(conditions, string(o.created), string(o.deleted))
	}

	out.keepManagers(o.entries, q.Index)
	if !slices.ContainsFunc(o.entries, entry.mayBePredecessor) && !repeatsOperation(o.entries) {
		return out, nil
	}
	handover, err := planHandover(jsonscan.Object(o.whole))
	if handover != nil {
		out.handover = &handover
	}
	return out, err
}

func (o *Outline) describeComposite(out *Object) {
	set := o.labelSet()
	out.Tenant, out.Released = cmp.Or(out.Tenant, set[object.LabelClaimNamespace]), set[object.LabelReleased] != ""
	if ref, ok := object.RefAt(jsonscan.Object(o.claimRef)); ok {
		out.Link = ref.Key().String()
	} else if out.Released {
		out.Link = string(o.releasedFrom)
	}
	if first := object.FirstUID(string(o.identity), o.Key); first != out.UID {
		out.FirstUID = first
	}
}

// document returns the object with its kind, and with 0 for its managedFields.
func (o *Outline) document(q Query) []byte {
	head, rest := []byte("{"), o.whole[1:]
	if !o.typed {
		head = typeMembers(q)
	}
	if o.managedFields[1] == 0 {
		return slices.Concat(head, rest)
	}
	return slices.Concat(head, o.whole[1:o.managedFields[0]], []byte(":0"), o.whole[o.managedFields[1]:])
}

// typeMembers starts an object as the server would, were it not in a list.
func typeMembers(q Query) []byte {
	return []byte(`{"kind":` + quote(q.GVK.Kind) + `,"apiVersion":` + quote(q.GVK.GroupVersion().String()) + ",")
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return string(quoted)
}
