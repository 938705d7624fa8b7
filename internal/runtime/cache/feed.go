package cache

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/jsonscan"
)

// A feed passes what one Reflector sees to a Store. The store is ready once it
// has both a list and a watch, in whichever order they come.
type feed struct {
	store            *Store
	listed, watching bool
}

// An item is an Object in the form that a Reflector takes.
type item struct{ *Object }

func (i item) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: i.Key.Namespace, Name: i.Key.Name, ResourceVersion: i.ResourceVersion}
}
func (item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i item) DeepCopyObject() runtime.Object { return i }

func (f *feed) request(o metav1.ListOptions) *rest.Request {
	o.LabelSelector, o.FieldSelector = f.store.query.Labels, f.store.query.Fields
	return f.store.read(f.store.query.Namespace, &o)
}

func (f *feed) list(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
	// Any other version lets a lagging server answer, and miss recent objects.
	o.ResourceVersion = ""
	data, err := bodyOf(f.request(o).Do(ctx))
	if err != nil {
		return nil, err
	}
	list := &internalversion.List{}
	err = jsonscan.Walk(data, func(c *jsonscan.Cursor) {
		c.Members(func(name []byte) {
			switch string(name) {
			case "metadata":
				if raw := c.Raw(); c.Err == nil {
					c.Err = json.Unmarshal(raw, &list.ListMeta)
				}
			case "items":
				c.Items(func() { list.Items = append(list.Items, f.read(c, false)) })
			default:
				c.Raw()
			}
		})
	})
	if err == nil && list.ResourceVersion == "" {
		err = errors.New("it has no metadata.resourceVersion")
	}
	return list, errors.Wrap(err, "cannot read the server's list")
}

// read takes an object from a cursor. With mayEcho, one that the store has at
// that version is taken from there.
func (f *feed) read(c *jsonscan.Cursor, mayEcho bool) item {
	o := cluster.ReadOutline(c)
	if c.Err != nil {
		return item{}
	}
	if held := f.store.Get(o.Key); mayEcho && o.Is(held) {
		return item{held}
	}
	var out item
	out.Object, c.Err = o.Object(f.store.query)
	return out
}

func (f *feed) watch(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
	o.Watch = true
	body, err := f.request(o).Stream(ctx)
	f.watching = err == nil
	f.announce()
	if err != nil {
		return nil, err
	}
	stream := &events{feed: f, body: body, lines: bufio.NewReader(body), initial: o.SendInitialEvents != nil && *o.SendInitialEvents}
	return watch.NewStreamWatcher(stream, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// events decodes a watch, which has one event on each line.
type events struct {
	feed  *feed
	body  io.Closer
	lines *bufio.Reader
	// initial is set while the watch sends the objects that exist. Those are never
	// taken for echoes: one version reads differently once its schema has changed.
	initial bool
}

func (e *events) Close() { _ = e.body.Close() }

// next returns a line that is good until the next call.
func (e *events) next() ([]byte, error) {
	line, err := e.lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	line = slices.Clone(line)
	rest, err := e.lines.ReadBytes('\n')
	return append(line, rest...), err
}

func (e *events) Decode() (kind watch.EventType, object runtime.Object, err error) {
	line, err := e.next()
	if err != nil {
		return "", nil, err
	}
	var raw []byte
	err = jsonscan.Walk(line, func(c *jsonscan.Cursor) {
		c.Members(func(name []byte) {
			switch {
			case string(name) == "type":
				kind = watch.EventType(c.Name(c.Text()))
			case string(name) != "object":
				c.Raw()
			case kind == watch.Added || kind == watch.Modified || kind == watch.Deleted:
				object = e.feed.read(c, !e.initial)
			default:
				raw = c.Raw()
			}
		})
	})
	if err == nil && object == nil {
		object, err = e.other(kind, raw)
	}
	return kind, object, errors.Wrap(err, "cannot read the server's event")
}

// other decodes the object of an event that is rare, or names its type last.
func (e *events) other(kind watch.EventType, raw []byte) (object runtime.Object, err error) {
	switch kind {
	case watch.Error:
		object = &metav1.Status{}
	case watch.Bookmark:
		object, e.initial = &metav1.PartialObjectMetadata{}, false
	default:
		err = jsonscan.Walk(raw, func(c *jsonscan.Cursor) { object = e.feed.read(c, false) })
		return object, err
	}
	return object, json.Unmarshal(raw, object)
}

func (f *feed) announce() {
	if f.listed && f.watching {
		f.store.setErr(nil)
	}
}

func (f *feed) Add(obj any) error { return f.Update(obj) }

func (f *feed) Update(obj any) error {
	i, _ := obj.(item)
	f.store.observe(i.Object)
	f.store.tracked.Delivered(i.UID, i.ResourceVersion, false)
	return nil
}

func (f *feed) Delete(obj any) error {
	i, _ := obj.(item)
	f.store.observeDeletion(i.Key, i.ResourceVersion)
	f.store.tracked.Delivered(i.UID, i.ResourceVersion, true)
	return nil
}

func (f *feed) Replace(items []any, version string) error {
	list := make([]*Object, len(items))
	for n, obj := range items {
		i, _ := obj.(item)
		list[n] = i.Object
	}
	f.store.observeList(list, version)
	if f.store.tracked != nil {
		uids := map[types.UID]bool{}
		for _, o := range list {
			uids[o.UID] = true
		}
		f.store.tracked.Listed(uids, version)
	}
	f.listed = true
	f.announce()
	return nil
}

func (f *feed) Resync() error { return nil }
