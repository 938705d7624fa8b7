package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/console/revdiff"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

func compositionPath(name string) string { return "/compositions/" + url.PathEscape(name) }

// A compositeLister returns the composites of one kind.
type compositeLister func() ([]*unstructured.Unstructured, error)

func compositesOf(def *v1.CompositeResourceDefinition) kube.Query {
	return kube.Query{Resource: def.CompositeGVK().GroupVersion().WithResource(def.Spec.Names.Plural)}
}

// compositesOnce lists them when they are first needed. Without an XRD there are none.
func (s *Server) compositesOnce(ctx context.Context, def *v1.CompositeResourceDefinition) compositeLister {
	return sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
		if def == nil {
			return nil, nil
		}
		return s.kube.List(ctx, compositesOf(def))
	})
}

// A history is a Composition with its revisions, the oldest first.
type history struct {
	*v1.Composition
	Revisions []v1.CompositionRevision
	// API has no XRD if the Composition's kind has none.
	API apiRow
}

func (c *history) Path() string        { return compositionPath(c.Name) }
func (c *history) RolloutPath() string { return rolloutPath(c.Name) }

// Number returns that of a revision, or zero.
func (c *history) Number(name string) int64 {
	for i := range c.Revisions {
		if c.Revisions[i].Name == name {
			return c.Revisions[i].Spec.Revision
		}
	}
	return 0
}

// revision returns the one that a parameter names by its number, or nil if the parameter is empty.
func (c *history) revision(number string) (*v1.CompositionRevision, error) {
	for i := range c.Revisions {
		if strconv.FormatInt(c.Revisions[i].Spec.Revision, 10) == number {
			return &c.Revisions[i], nil
		}
	}
	if number == "" {
		return nil, nil
	}
	return nil, refuse(http.StatusNotFound, "Composition %q has no revision %q. It may have been pruned, "+
		"or have got a new number when the Composition returned to it.", c.Name, number)
}

// changes selects the Composition and its revisions.
func (c *history) changes() []kube.Query {
	revisions := allRevisions
	revisions.Labels = v1.LabelCompositionName + "=" + v1.CompositionNameLabel(c.Name)
	return []kube.Query{kube.ByName(allCompositions.Resource, c.Name), revisions}
}

func (s *Server) readHistory(ctx context.Context, name string) (*history, error) {
	c := &history{Composition: &v1.Composition{}}
	if err := s.kube.Typed.Get(ctx, client.ObjectKey{Name: name}, c.Composition); err != nil {
		return nil, err
	}
	definitions, err := kube.ListAs[v1.CompositeResourceDefinition](ctx, s.kube, allDefinitions)
	if err != nil {
		return nil, err
	}
	for _, def := range definitions {
		if composes(c.Composition, def) {
			c.API.CompositeResourceDefinition = def
		}
	}
	c.Revisions, err = (&rolloutctl.Composition{Name: name, Client: s.kube.Typed}).Revisions(ctx, c.Composition)
	return c, err
}

type compositionPage struct {
	*history
	// Shown is the revision that is drawn, or nil for the Composition as it is.
	Shown   *v1.CompositionRevision
	Steps   []v1.PipelineStep
	Drawing *drawing
	// Invalid says why the Composition is not valid.
	Invalid string
	History []revisionRow
	// Counted says that the user may list the composites.
	Counted bool
}

type revisionRow struct {
	rolloutctl.Entry
	Composites int
	// Previous is the number of the revision before, or zero.
	Previous int64
	MayUndo  bool
}

func (r revisionRow) Word() string { return rolloutSummary{Phase: v1.RolloutPhase(r.State)}.Word() }

func (r revisionRow) Tone() tone {
	if t, found := map[string]tone{"Stable": toneOK, "Latest": toneOK, "Invalid": toneBad}[r.State]; found {
		return t
	}
	return phaseTones[v1.RolloutPhase(r.State)]
}

func (s *Server) compositionDetail(r *request) (*view, error) {
	ctx := r.Context()
	c, err := s.readHistory(ctx, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	p := &compositionPage{history: c, Invalid: compositionRow{Composition: c.Composition}.Invalid()}
	if p.Shown, err = c.revision(r.URL.Query().Get("revision")); err != nil {
		return nil, err
	}
	drawn, revision := *c.Composition, c.Status.CurrentRevision
	if p.Shown != nil {
		drawn.Spec, revision = p.Shown.Spec.CompositionSpec, p.Shown.Name
	}
	if drawn.Spec.EffectiveMode() == v1.CompositionModePipeline {
		p.Steps = drawn.Spec.Pipeline
	}
	composites := s.compositesOnce(ctx, c.API.CompositeResourceDefinition)
	p.Drawing = s.draw(ctx, c.API.CompositeResourceDefinition, &drawn, revision, composites)

	all, err := composites()
	p.Counted = err == nil
	uses := map[string]int{}
	for _, u := range all {
		uses[object.AsComposite(u.Object).Choice().Revision]++
	}
	mayEdit, previous := s.may(ctx, to("patch", allCompositions.Resource, "", c.Name)), int64(0)
	for _, e := range rolloutctl.HistoryOf(c.Composition, c.Revisions) {
		_, refused := rolloutctl.UndoTarget(c.Composition, c.Revisions, e.Number)
		mayUndo := mayEdit && refused == nil && e.Name != c.Status.CurrentRevision && e.State != "Invalid"
		p.History, previous = append(p.History, revisionRow{e, uses[e.Name], previous, mayUndo}), e.Number
	}
	slices.Reverse(p.History)
	return &view{Template: "composition", Title: c.Name, Section: "/apis", Data: p, Live: s.onChange(c.changes()...)}, nil
}

type comparisonPage struct {
	*history
	From, To int64
	Diff     *revdiff.Diff
}

// revisionDiff compares the latest two revisions, unless others are asked for.
func (s *Server) revisionDiff(r *request) (*view, error) {
	c, err := s.readHistory(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if len(c.Revisions) == 0 {
		return nil, refuse(http.StatusNotFound, "Composition %q has no revisions yet.", c.Name)
	}
	var pair [2]*v1.CompositionRevision
	for i, parameter := range []string{"from", "to"} {
		if pair[i], err = c.revision(r.URL.Query().Get(parameter)); err != nil {
			return nil, err
		}
		if pair[i] == nil {
			pair[i] = &c.Revisions[max(0, len(c.Revisions)-2+i)]
		}
	}
	p := &comparisonPage{history: c, From: pair[0].Spec.Revision, To: pair[1].Spec.Revision}
	if p.Diff, err = revdiff.Between(pair[0], pair[1]); err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "%v.", err)
	}
	return &view{Template: "revision-diff", Title: "Revisions of " + c.Name, Section: "/apis", Data: p}, nil
}
