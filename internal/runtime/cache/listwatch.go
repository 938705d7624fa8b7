package cache

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/jsonscan"
)

// longList is how long a streamed list takes before the store counts as Arriving. Most have ended by then.
const longList = 100 * time.Millisecond

// A listWatcher passes what one Reflector sees to a Store. The store is ready once it
// has both a list and a watch, in whichever order they come.
type listWatcher struct {
	store            *Store
	listed, watching bool
}

// An item is an Object in the form that a Reflector takes.
type item struct{ *cluster.Object }

func (i item) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: i.Key.Namespace, Name: i.Key.Name, ResourceVersion: i.ResourceVersion}
}
func (item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i item) DeepCopyObject() runtime.Object { return i }

func (lw *listWatcher) request(o metav1.ListOptions) *rest.Request {
	o.LabelSelector, o.FieldSelector = lw.store.query.Labels, lw.store.query.Fields
	return lw.store.read(lw.store.query.Namespace, &o)
}

func (lw *listWatcher) list(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
	// Any other version lets a lagging server answer, and miss recent objects.
	o.ResourceVersion = ""
	data, err := bodyOf(lw.request(o).Do(ctx))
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
				c.Items(func() { list.Items = append(list.Items, lw.read(c, false)) })
			default:
				c.Raw()
			}
		})
	})
	if err == nil && list.ResourceVersion == "" {
		err = errors.New("it has no metadata.resourceVersion")
	}
	if err == nil && list.Continue != "" {
		lw.store.noteArrival()
	}
	return list, errors.Wrap(err, "cannot read the server's list")
}

// relist gives the store a list without a Reflector.
func (lw *listWatcher) relist(ctx context.Context) error {
	reply, err := lw.list(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	list, _ := reply.(*internalversion.List)
	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = item
	}
	return lw.Replace(items, list.ResourceVersion)
}

// read takes an object from a cursor. With reuse, one that the store has at
// that version is taken from there.
func (lw *listWatcher) read(c *jsonscan.Cursor, reuse bool) item {
	o := cluster.ReadOutline(c)
	if c.Err != nil {
		return item{}
	}
	if held := lw.store.Get(o.Key); reuse && o.Is(held) {
		return item{held}
	}
	var out item
	out.Object, c.Err = o.Object(lw.store.query)
	return out
}

func (lw *listWatcher) watch(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
	o.Watch = true
	body, err := lw.request(o).Stream(ctx)
	lw.watching = err == nil
	lw.announce()
	if err != nil {
		return nil, err
	}
	initial := ptr.Deref(o.SendInitialEvents, false)
	if initial {
		time.AfterFunc(longList, lw.store.noteArrival)
	}
	stream := &eventDecoder{listWatcher: lw, body: body, lines: bufio.NewReader(body), initial: initial}
	return watch.NewStreamWatcher(stream,
		apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// An eventDecoder decodes a watch, which has one event on each line.
type eventDecoder struct {
	listWatcher *listWatcher
	body        io.Closer
	lines       *bufio.Reader
	// initial is set while the watch sends the objects that exist. The store's copies
	// are not reused for those: one version reads differently once its schema has changed.
	initial bool
}

func (e *eventDecoder) Close() { _ = e.body.Close() }

// next returns a line that is good until the next call.
func (e *eventDecoder) next() ([]byte, error) {
	line, err := e.lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	line = slices.Clone(line)
	rest, err := e.lines.ReadBytes('\n')
	return append(line, rest...), err
}

func (e *eventDecoder) Decode() (kind watch.EventType, object runtime.Object, err error) {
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
				object = e.listWatcher.read(c, !e.initial)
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
func (e *eventDecoder) other(kind watch.EventType, raw []byte) (object runtime.Object, err error) {
	switch kind {
	case watch.Error:
		object = &metav1.Status{}
	case watch.Bookmark:
		object, e.initial = &metav1.PartialObjectMetadata{}, false
	default:
		err = jsonscan.Walk(raw, func(c *jsonscan.Cursor) { object = e.listWatcher.read(c, false) })
		return object, err
	}
	return object, json.Unmarshal(raw, object)
}

func (lw *listWatcher) announce() {
	if lw.listed && lw.watching {
		lw.store.setErr(nil)
	}
}

func (lw *listWatcher) Add(obj any) error { return lw.Update(obj) }

func (lw *listWatcher) Update(obj any) error {
	i, _ := obj.(item)
	lw.store.observe(i.Object)
	lw.store.tracked.Delivered(i.UID, i.ResourceVersion, false)
	return nil
}

func (lw *listWatcher) Delete(obj any) error {
	i, _ := obj.(item)
	lw.store.observeDeletion(i.Key, i.ResourceVersion)
	lw.store.tracked.Delivered(i.UID, i.ResourceVersion, true)
	return nil
}

func (lw *listWatcher) Replace(items []any, version string) error {
	list := make([]*cluster.Object, len(items))
	for n, obj := range items {
		i, _ := obj.(item)
		list[n] = i.Object
	}
	lw.store.observeList(list, version)
	if lw.store.tracked != nil {
		uids := map[types.UID]bool{}
		for _, o := range list {
			uids[o.UID] = true
		}
		lw.store.tracked.Listed(uids, version)
	}
	lw.listed = true
	lw.announce()
	return nil
}

func (lw *listWatcher) Resync() error { return nil }
