package gotemplate

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	annotationName  = "gotemplating.fn.crossplane.io/composition-resource-name"
	annotationReady = "gotemplating.fn.crossplane.io/ready"
	annotationTTL   = "gotemplating.fn.crossplane.io/ttl"
)

var readinessValues = map[string]step.Readiness{
	"True": step.Ready, "False": step.Unready, "Unspecified": step.ReadinessUnspecified,
}

// An output is what one run of a template asks for.
type output struct {
	resources map[string]*step.Resource
	// documents holds the number of each resource's document.
	documents map[string]int
	statuses  []step.Object
	// readiness is the composite's, or nil if the template does not say.
	readiness    *step.Readiness
	details      map[string][]byte
	conditions   []step.Condition
	contexts     []step.Object
	requirements map[string]step.Selector
	warnings     []string
}

// readOutput sorts a template's documents. Its errors give a document's place,
// and never its text, which may hold secrets.
func readOutput(m *meter, text traced, composite step.Object) (*output, error) {
	documents, err := split(text)
	if err != nil {
		return nil, err
	}
	out := &output{
		resources: map[string]*step.Resource{}, documents: map[string]int{},
		details: map[string][]byte{}, requirements: map[string]step.Selector{},
	}
	for i, document := range documents {
		values, err := m.decode(document)
		for j := 0; err == nil && j < len(values); j++ {
			err = out.add(values[j], i+1, composite)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "document %d of the template's output", i+1)
		}
	}
	return out, nil
}

// split returns the documents that are not blank. Only the author's text can
// separate them.
func split(output traced) ([]traced, error) {
	var documents []traced
	text := output.masked()
	start, end, number := 0, 0, 0
	flush := func() {
		if strings.TrimSpace(text[start:end]) != "" {
			documents = append(documents, output.slice(start, end))
		}
	}
	for line := range strings.Lines(text) {
		number++
		if rest, ok := strings.CutPrefix(line, "---"); ok {
			if rest = strings.TrimSpace(rest); rest != "" && rest[0] != '#' {
				return nil, errors.Errorf("line %d of the template's output has text after ---: "+
					"look for a {{- or -}} that removes the line break", number)
			}
			flush()
			start = end + len(line)
		}
		end += len(line)
		if len(documents) > maxDocuments {
			return nil, errTooManyDocuments
		}
	}
	flush()
	return documents, nil
}

func (o *output) add(value any, number int, composite step.Object) error {
	if value == nil {
		return nil
	}
	doc, _ := value.(map[string]any)
	apiVersion, kind := object.String(doc, "apiVersion"), object.String(doc, "kind")
	if kind == "" {
		return errors.New("it is not an object with a kind: check its indentation and the --- before it")
	}
	if apiVersion == metaAPIVersion {
		return o.addMeta(kind, doc)
	}
	annotations, err := annotationsOf(doc)
	if err != nil {
		return err
	}
	readiness, stated := readinessValues[object.String(annotations, annotationReady)]
	if _, present := annotations[annotationReady]; present && !stated {
		return errors.Errorf(`annotation %s must be "True", "False" or "Unspecified"`, annotationReady)
	}
	name, named := annotations[annotationName].(string)
	switch {
	case name != "":
		delete(annotations, annotationName)
		delete(annotations, annotationReady)
		return o.addResource(name, number, &step.Resource{Object: doc, Readiness: readiness})
	case named || apiVersion != composite["apiVersion"] || kind != composite["kind"]:
		return errors.Errorf("the %s has no resource name: set the annotation %s", shorten(kind), annotationName)
	}
	if stated {
		o.readiness = &readiness
	}
	if status, ok := doc["status"].(map[string]any); ok {
		o.statuses = append(o.statuses, status)
	} else if doc["status"] != nil {
		return errors.New("the composite's status is not an object: check its indentation")
	}
	return nil
}

// addResource lets a document replace an earlier one only if both stand for one
// object. Otherwise the earlier one's object would be deleted or overwritten.
func (o *output) addResource(name string, number int, r *step.Resource) error {
	if earlier := o.resources[name]; earlier != nil {
		if was, is := object.RefTo(earlier.Object), object.RefTo(r.Object); was.ID() != is.ID() {
			return errors.Errorf("%s has the resource name %q, as %s of document %d has: "+
				"give each its own name in the annotation %s",
				describe(is), shorten(name), describe(was), o.documents[name], annotationName)
		}
	}
	o.resources[name], o.documents[name] = r, number
	return nil
}

func describe(ref object.Ref) string {
	return shorten(strings.TrimSpace(ref.GVK().GroupKind().String() + " " + path.Join(ref.Namespace, ref.Name)))
}

func annotationsOf(doc step.Object) (map[string]any, error) {
	value := object.Map(doc, "metadata")["annotations"]
	annotations, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.New("metadata.annotations is not an object: check its indentation")
	}
	var unquoted []string
	for key, value := range annotations {
		switch value.(type) {
		case string:
		case nil:
			annotations[key] = ""
		default:
			unquoted = append(unquoted, key)
		}
	}
	if len(unquoted) > 0 {
		return nil, errors.Errorf("annotation %s is not a string: put its value in quotes", shorten(slices.Min(unquoted)))
	}
	return annotations, nil
}

// applyTo leaves out the contexts, which apply after every run.
func (o *output) applyTo(state *step.State) {
	maps.Copy(state.Resources, o.resources)
	maps.Copy(state.Composite.ConnectionDetails, o.details)
	for _, status := range o.statuses {
		state.Composite.Object["status"] = object.MergeInto(state.Composite.Object["status"], status, object.MergeRules{})
	}
	if o.readiness != nil {
		state.Composite.Readiness = *o.readiness
	}
	state.Conditions = append(state.Conditions, o.conditions...)
	for _, warning := range o.warnings {
		state.Warn("%s", warning)
	}
}
