package render

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// The types of the documents that are not Kubernetes objects. The first is the
// Crossplane CLI's.
const (
	resultAPIVersion = "render.crossplane.io/v1beta1"
	ownAPIVersion    = "tenon.dev/v1alpha1"
)

// A View says what to show of a tree.
type View struct {
	// Brief leaves only the name and the status of the top composite.
	Brief bool
	// Results and Context add documents of those kinds.
	Results, Context bool
	// StringData shows in a Secret's stringData what the Composition put there. The engine applies it as data.
	StringData bool
}

// A Document is one object to show. It shares no memory with the tree.
type Document struct {
	// Path is that of a resource, and otherwise empty.
	Path   string
	Object Object
	// Origins says, by field path, what set each field, and Notes what did not
	// happen and why. Both are empty without Options.Explain.
	Origins map[string]string
	Notes   []string
}

// Documents returns the composite and then its resources, each nested composite
// followed by its own. They hold no time, and nothing else that a server sets.
func (c *Composite) Documents(v View) []Document {
	if c.Object == nil {
		return nil
	}
	docs := c.documents(v, "", nil)
	if top := docs[0].Object; v.Brief {
		brief := Object{"apiVersion": top["apiVersion"], "kind": top["kind"], "status": top["status"]}
		key := object.KeyOf(top)
		docs[0].Object = object.WithMetadata(brief, map[string]string{"name": key.Name, "namespace": key.Namespace})
	}
	for prefix, composite := range c.Composites() {
		for _, r := range composite.Results {
			if v.Results {
				docs = append(docs, Document{Object: resultDocument(prefix, r)})
			}
		}
	}
	if v.Context {
		fields := runtime.DeepCopyJSON(c.Context)
		docs = append(docs, Document{Object: Object{"apiVersion": resultAPIVersion, "kind": "Context", "fields": fields}})
	}
	return docs
}

// documents starts with the composite. as is its document as a parent's resource.
func (c *Composite) documents(v View, prefix string, as *Document) []Document {
	own := Document{}
	if as != nil {
		own = *as
	}
	own.Object = c.Shown()
	c.explainComposite(&own)
	docs := []Document{own}
	for _, r := range c.Resources {
		if r.Err != nil {
			continue
		}
		doc := Document{Path: prefix + r.Name, Object: r.Shown()}
		if v.StringData && object.IsSecret(doc.Object) {
			moveToStringData(doc.Object, r.plainKeys)
		}
		c.explain(&doc, step.OfResource(r.Name))
		switch {
		case r.Nested == nil || r.Nested.Object == nil:
			docs = append(docs, doc)
		case r.Nested.Claim != nil:
			docs = append(append(docs, doc), r.Nested.documents(v, doc.Path+"/", nil)...)
		default:
			docs = append(docs, r.Nested.documents(v, doc.Path+"/", &doc)...)
		}
	}
	return docs
}

// moveToStringData shows some keys of a Secret in plain text.
func moveToStringData(secret Object, keys []string) {
	data, details := object.Map(secret, "data"), connection.DetailsOf(secret)
	for _, key := range keys {
		if value, ok := details[key]; ok {
			object.Set(secret, string(value), "stringData", key)
			if delete(data, key); len(data) == 0 {
				delete(secret, "data")
			}
		}
	}
}

// Shown returns a copy of the composite without the engine's bookkeeping.
func (c *Composite) Shown() Object {
	return shownComposing(c.Object, c.Pinned)
}

// shownComposing is shown for a claim or composite. A preview has no providers, so it
// gives no verdict on health.
func shownComposing(obj Object, pinned bool) Object {
	obj = shown(obj)
	xr := object.AsComposite(obj)
	// The revision's name changes with every edit of the Composition.
	if !pinned {
		unstructured.RemoveNestedField(obj, xr.Path(object.FieldRevision)...)
	}
	finalizers := slices.DeleteFunc(xr.GetFinalizers(), func(f string) bool {
		return f == object.FinalizerComposite || f == object.FinalizerClaim
	})
	if xr.SetFinalizers(finalizers); len(finalizers) == 0 {
		xr.SetFinalizers(nil)
	}
	if conditions := object.Slice(obj, "status", object.FieldConditions); conditions != nil {
		object.Set(obj, slices.DeleteFunc(conditions, func(item any) bool {
			condition, _ := item.(Object)
			return slices.Contains([]any{
				object.TypeHealthy, object.TypeSelected, object.TypeBound, object.TypeStalled, object.TypeReconciling,
			}, condition["type"])
		}), "status", object.FieldConditions)
	}
	return obj
}

// Shown returns a copy of what the Composition wants of a resource. For a nested
// claim or composite, that comes with its defaults and its status.
func (r *Resource) Shown() Object {
	switch {
	case r.Nested == nil || r.Nested.Object == nil:
		return shown(r.Intent)
	case r.Nested.Claim != nil:
		return shownComposing(r.Nested.Claim, r.Nested.Pinned)
	}
	return r.Nested.Shown()
}

func shown(obj Object) Object {
	obj = runtime.DeepCopyJSON(object.WithoutBookkeeping(obj))
	manifest.DropServerMetadata(obj)
	unstructured.RemoveNestedField(obj, "status", object.FieldConnectionDetails)
	for _, item := range object.Slice(obj, "status", object.FieldConditions) {
		condition, _ := item.(map[string]any)
		delete(condition, "lastTransitionTime")
		delete(condition, "observedGeneration")
	}
	return obj
}

func resultDocument(prefix string, r step.Result) Object {
	obj := Object{
		"apiVersion": resultAPIVersion, "kind": "Result", "severity": "SEVERITY_NORMAL",
		"message": within(prefix) + r.Message,
	}
	if r.Warning {
		obj["severity"] = "SEVERITY_WARNING"
	}
	if r.Reason != "" {
		obj["reason"] = r.Reason
	}
	return obj
}

// explain adds what the Composition did to a subject.
func (c *Composite) explain(doc *Document, s step.Subject) {
	if c.Explanation == nil {
		return
	}
	if doc.Origins == nil {
		doc.Origins = map[string]string{}
	}
	for path, origin := range c.Explanation.Origins(s) {
		// The engine moves a Secret's stringData into its data.
		if rest, plain := strings.CutPrefix(path, "stringData"); plain && object.IsSecret(doc.Object) &&
			doc.Object["stringData"] == nil {
			path = "data" + rest
		}
		// A pipeline's writes to the rest of the composite are dropped.
		if s != step.OfComposite || origin.Step == "" || strings.HasPrefix(path, "status") {
			doc.Origins[path] = origin.String()
		}
	}
	c.noteSkips(doc, s, "")
}

func (c *Composite) noteSkips(doc *Document, s step.Subject, of string) {
	for _, skip := range c.Explanation.Skipped {
		if skip.Subject == s {
			doc.Notes = append(doc.Notes, "Skipped "+of+skip.Origin.String()+": "+skip.Reason)
		}
	}
}

// explainComposite also accounts for the resources that have no document.
func (c *Composite) explainComposite(doc *Document) {
	if c.Explanation == nil {
		return
	}
	doc.Notes = append(doc.Notes, "Composition "+c.Composition)
	if record := class.RecordOf(c.Object); record.Claim != "" {
		doc.Notes = append(doc.Notes, "Class "+record.Claim+", which leads to "+record.Composite)
	} else if record.Composite != "" {
		doc.Notes = append(doc.Notes, "Class "+record.Composite+", the default of the claim's namespace")
	}
	c.explain(doc, step.OfComposite)
	c.noteSkips(doc, step.OfEnvironment, "")
	for _, name := range slices.Sorted(maps.Keys(c.Withheld)) {
		doc.Notes = append(doc.Notes, "Resource "+name+" is withheld: "+c.Withheld[name])
		c.noteSkips(doc, step.OfResource(name), "for "+name+", ")
	}
	for _, r := range c.Resources {
		if r.Err != nil {
			doc.Notes = append(doc.Notes, "Resource "+r.Name+" fails: "+inventory.WithoutName(r.Err.Error(), r.Name))
			c.noteSkips(doc, step.OfResource(r.Name), "for "+r.Name+", ")
		}
	}
}
