package cache

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// An outline is an object as the server sent it, with the places of what a Store
// needs. Every write comes back twice, as a response and from the watch, and the
// second gets no further than this.
type outline struct {
	key     types.NamespacedName
	version string
	// typed is false for the item of a list that leaves out its kind.
	typed bool

	// These are texts.
	uid, controller, created, deleted, applied, secretType []byte
	// These are JSON.
	labels, claimRef, resourceRef, conditions []byte
	entries                                   []entry
	// whole is the object, and managedFields the span of that member within it.
	whole         []byte
	managedFields [2]int
}

// An entry is one of managedFields.
type entry struct {
	manager, operation, subresource []byte
	fields                          []byte
}

func outlineOf(data []byte) (o *outline, err error) {
	err = walk(data, func(c *cursor) { o = c.outline() })
	return o, err
}

func (c *cursor) outline() *outline {
	o, before := &outline{}, c.offset()
	c.members(func(name []byte) {
		switch string(name) {
		case "metadata":
			o.readMetadata(c)
		case "kind":
			o.typed = len(c.text()) > 0
		case "type":
			o.secretType = c.text()
		case "spec":
			c.members(func(name []byte) {
				switch value := c.raw(); string(name) {
				case object.FieldClaimRef:
					o.claimRef = value
				case object.FieldResourceRef:
					o.resourceRef = value
				}
			})
		case "status":
			c.members(func(name []byte) {
				if value := c.raw(); string(name) == object.FieldConditions {
					o.conditions = value
				}
			})
		default:
			c.raw()
		}
	})
	if c.err == nil && o.key.Name == "" {
		c.err = errors.New("it has no metadata.name")
	}
	if c.err != nil {
		return o
	}
	start := before + bytes.IndexByte(c.data[before:], '{')
	o.whole = c.data[start:c.offset()]
	if o.managedFields[1] > 0 {
		o.managedFields[0], o.managedFields[1] = o.managedFields[0]-start, o.managedFields[1]-start
	}
	return o
}

func (o *outline) readMetadata(c *cursor) {
	c.members(func(name []byte) {
		switch string(name) {
		case "name":
			o.key.Name = string(c.text())
		case "namespace":
			o.key.Namespace = c.name(c.text())
		case "resourceVersion":
			o.version = string(c.text())
		case "uid":
			o.uid = c.text()
		case "creationTimestamp":
			o.created = c.text()
		case "deletionTimestamp":
			o.deleted = c.text()
		case "labels":
			o.labels = c.raw()
		case "annotations":
			c.members(func(name []byte) {
				if string(name) == object.AnnotationApplied {
					o.applied = c.text()
				} else {
					c.raw()
				}
			})
		case "ownerReferences":
			c.items(func() { o.readOwner(c) })
		case "managedFields":
			o.managedFields[0] = c.offset()
			c.items(func() { o.entries = append(o.entries, c.entry()) })
			o.managedFields[1] = c.offset()
		default:
			c.raw()
		}
	})
}

func (o *outline) readOwner(c *cursor) {
	var uid []byte
	controls := false
	c.members(func(name []byte) {
		switch string(name) {
		case "uid":
			uid = c.text()
		case "controller":
			controls = string(c.raw()) == "true"
		default:
			c.raw()
		}
	})
	if controls && o.controller == nil {
		o.controller = uid
	}
}

func (c *cursor) entry() (e entry) {
	c.members(func(name []byte) {
		switch string(name) {
		case "manager":
			e.manager = c.text()
		case "operation":
			e.operation = c.text()
		case "subresource":
			e.subresource = c.text()
		case "fieldsV1":
			e.fields = c.raw()
		default:
			c.raw()
		}
	})
	return e
}

func (o *outline) labelSet() labels.Set {
	set := labels.Set{}
	if o.labels != nil {
		_ = walk(o.labels, func(c *cursor) { // It has been walked before.
			c.members(func(name []byte) { set[c.name(name)] = string(c.text()) })
		})
	}
	return set
}

// object copies what is to be held of the outline.
func (o *outline) object(q Query) (*Object, error) {
	out := &Object{
		Key: o.key, UID: types.UID(o.uid), ResourceVersion: o.version, Controller: types.UID(o.controller),
		Deleting: len(o.deleted) > 0, Applied: string(o.applied), Tenant: o.key.Namespace,
		json: o.document(q),
	}
	switch q.Index {
	case ByController:
		out.Link = string(out.Controller)
	case ByClaim:
		if ref, ok := object.RefAt(decode(o.claimRef)); ok {
			out.Link = ref.Key().String()
		}
		out.Tenant = cmp.Or(out.Tenant, o.labelSet()[object.LabelClaimNamespace])
	case ByComposite:
		out.Link = object.String(decode(o.resourceRef), "name")
	case NoIndex:
	}
	if q.Index != ByController {
		conditions, _ := decodeValue(o.conditions).([]any)
		out.Health = healthOf(conditions, string(o.created), string(o.deleted))
	}

	out.keepManagers(o.entries, q.Index)
	if !slices.ContainsFunc(o.entries, entry.mayBePredecessor) {
		return out, nil
	}
	handover, err := planHandover(decode(o.whole))
	if handover != nil {
		out.handover = &handover
	}
	return out, err
}

// document returns the object with its kind, and with 0 for its managedFields.
func (o *outline) document(q Query) []byte {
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
