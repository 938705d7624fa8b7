package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/console/revdiff"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

// membersPerWave is how many composites of a wave are named.
const membersPerWave = 24

var (
	phaseTones = map[v1.RolloutPhase]tone{
		v1.RolloutProgressing: toneWait, v1.RolloutPaused: toneWarn, v1.RolloutHalted: toneBad,
		v1.RolloutRollingBack: toneBad, v1.RolloutRolledBack: toneBad, v1.RolloutComplete: toneOK,
	}
	waveTones = map[rolloutctl.WaveState]tone{
		rolloutctl.WaveWaiting: toneNeutral, rolloutctl.WaveUpdating: toneWait, rolloutctl.WaveSoaking: toneWait,
		rolloutctl.WavePaused: toneWarn, rolloutctl.WaveDone: toneOK, rolloutctl.WaveFailed: toneBad,
		rolloutctl.WaveReverted: toneNeutral,
	}
)

func rolloutPath(name string) string { return "/rollouts/" + url.PathEscape(name) }

type rolloutSummary struct {
	Composition         string
	Phase               v1.RolloutPhase
	Composites, Updated int
}

func (r rolloutSummary) Path() string { return rolloutPath(r.Composition) }
func (r rolloutSummary) Tone() tone   { return cmp.Or(phaseTones[r.Phase], toneWait) }

// Word returns the phase as it is said.
func (r rolloutSummary) Word() string {
	words := map[v1.RolloutPhase]string{
		"": "Starting", v1.RolloutRollingBack: "Rolling back", v1.RolloutRolledBack: "Rolled back",
	}
	return cmp.Or(words[r.Phase], string(r.Phase))
}

type rolloutPage struct {
	*history
	Summary rolloutSummary
	Message string
	// Revision and Stable are numbers.
	Revision, Stable int64
	Waves            []waveRow
	// Counted says that the waves have their composites, and Exempt counts those in none.
	Counted bool
	Exempt  int

	Soak, Timeout, OnFailure string
	MayPause, MayUndo        bool
	// Resume is the label of the button, if it is offered.
	Resume string
}

type waveRow struct {
	rolloutctl.Wave
	Shown []waveMember
}

func (w waveRow) Tone() tone   { return waveTones[w.State] }
func (w waveRow) Icon() string { return toneIcons[w.Tone()] }
func (w waveRow) More() int    { return len(w.Members) - len(w.Shown) }

type waveMember struct {
	refLink
	Tone         tone
	State, Cause string
}

func (m waveMember) Icon() string { return toneIcons[m.Tone] }

func newRolloutPage(c *history, composites compositeLister) *rolloutPage {
	p := &rolloutPage{history: c, Summary: rolloutSummary{Composition: c.Name}}
	if s := c.Status.Rollout; s != nil {
		p.Summary = rolloutSummary{c.Name, s.Phase, int(s.Composites), int(s.Updated)}
		p.Message, p.Revision, p.Stable = redact.Credentials(s.Message), c.Number(s.Revision), c.Number(s.StableRevision)
	}
	if spec := c.Spec.Rollout; spec != nil {
		plan := rollout.NewPlan(spec)
		p.Soak, p.Timeout = duration.HumanDuration(plan.Soak()), duration.HumanDuration(plan.Timeout())
		p.OnFailure = string(cmp.Or(spec.OnFailure, v1.FailureHalt))
	}
	all, err := composites()
	waves, exempt := rolloutctl.Waves(c.Composition, c.API.CompositeResourceDefinition, c.Revisions, all, time.Now())
	p.Counted, p.Exempt = err == nil, exempt
	for _, w := range waves {
		row := waveRow{Wave: w}
		for _, m := range w.Members {
			row.Shown = append(row.Shown, waveMemberOf(m))
		}
		urgency := []tone{toneBad, toneWait, toneOK, toneNeutral}
		slices.SortStableFunc(row.Shown, func(a, b waveMember) int {
			return slices.Index(urgency, a.Tone) - slices.Index(urgency, b.Tone)
		})
		row.Shown = row.Shown[:min(len(row.Shown), membersPerWave)]
		p.Waves = append(p.Waves, row)
	}
	return p
}

func waveMemberOf(m rolloutctl.Member) waveMember {
	switch owner := (refLink{m.For}); {
	case !m.Updated:
		return waveMember{owner, toneNeutral, "Not on this revision", ""}
	case m.Health == rollout.Healthy:
		return waveMember{owner, toneOK, "Updated and healthy", ""}
	case m.Health == rollout.Unhealthy:
		return waveMember{owner, toneBad, "Updated and not healthy", redact.Credentials(m.Cause)}
	default:
		return waveMember{owner, toneWait, "Updating", ""}
	}
}

// Failed reports whether the rollout has stopped for a failure.
func (p *rolloutPage) Failed() bool { return p.Status.Rollout != nil && p.Status.Rollout.Failed() }

// Staged reports whether there is a rollout to show. One that failed outlasts spec.rollout.
func (p *rolloutPage) Staged() bool { return p.Spec.Rollout != nil || p.Failed() }

func (p *rolloutPage) Complete() bool { return p.Summary.Phase == v1.RolloutComplete }

// offerRollout decides on the buttons.
func (s *Server) offerRollout(ctx context.Context, p *rolloutPage) {
	edit := to("patch", allCompositions.Resource, "", p.Name)
	if !s.may(ctx, edit) {
		return
	}
	_, refused := rolloutctl.UndoTarget(p.Composition, p.Revisions, 0)
	paused := p.Spec.Rollout != nil && p.Spec.Rollout.Paused
	p.MayUndo, p.MayPause = refused == nil, p.Spec.Rollout != nil && !paused && !p.Failed()
	edit.Resource += "/status"
	switch {
	case p.Failed() && s.may(ctx, edit):
		p.Resume = "Retry"
	case paused && !p.Failed():
		p.Resume = "Resume"
	}
}

type rolloutsPage struct {
	Active, Complete []*rolloutPage
	// Unstaged names the Compositions without a rollout.
	Unstaged []compositionRow
}

func (s *Server) rolloutList(r *request) (*view, error) {
	ctx := r.Context()
	compositions, err := kube.ListAs[v1.Composition](ctx, s.kube, allCompositions)
	if err != nil {
		return nil, err
	}
	var page rolloutsPage
	for _, comp := range compositions {
		c := &history{Composition: comp}
		if !(&rolloutPage{history: c}).Staged() {
			page.Unstaged = append(page.Unstaged, compositionRow{Composition: comp})
			continue
		}
		if c.Revisions, err = (&rolloutctl.Composition{Client: s.kube.Typed}).Revisions(ctx, comp); err != nil {
			return nil, err
		}
		// The list names no composites.
		if p := newRolloutPage(c, s.compositesOnce(ctx, nil)); p.Complete() {
			page.Complete = append(page.Complete, p)
		} else {
			s.offerRollout(ctx, p)
			page.Active = append(page.Active, p)
		}
	}
	return &view{
		Template: "rollouts", Title: "Rollouts", Section: "/rollouts", Data: page, Live: s.onChange(allCompositions),
	}, nil
}

func (s *Server) rolloutDetail(r *request) (*view, error) {
	c, err := s.readHistory(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	def, changes := c.API.CompositeResourceDefinition, c.changes()
	if def != nil {
		changes = append(changes, compositesOf(def))
	}
	p := newRolloutPage(c, s.compositesOnce(r.Context(), def))
	s.offerRollout(r.Context(), p)
	return &view{
		Template: "rollout", Title: "Rollout of " + c.Name, Section: "/rollouts", Data: p, Live: s.onChange(changes...),
	}, nil
}

type undoPage struct {
	*history
	To   int64
	Diff *revdiff.Diff
	// Problem says why there is no Diff.
	Problem string
}

func (s *Server) confirmUndo(r *request) (*view, error) {
	c, err := s.readHistory(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if !s.may(r.Context(), to("patch", allCompositions.Resource, "", c.Name)) {
		return nil, refuse(http.StatusForbidden, "An undo edits Composition %q, which your roles do not allow.", c.Name)
	}
	target, err := c.revision(r.URL.Query().Get("to"))
	if err != nil {
		return nil, err
	}
	p := &undoPage{history: c}
	if target != nil {
		p.To = target.Spec.Revision
	}
	if target, err = rolloutctl.UndoTarget(c.Composition, c.Revisions, p.To); err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "%v.", err)
	}
	// The latest edit may have no revision yet.
	now := &v1.CompositionRevision{ObjectMeta: c.ObjectMeta, Spec: v1.CompositionRevisionSpec{CompositionSpec: c.Spec}}
	p.To = target.Spec.Revision
	if p.Diff, err = revdiff.Between(now, target); err != nil {
		p.Problem = err.Error()
	}
	return &view{Template: "undo", Title: "Undo " + c.Name, Section: "/rollouts", Data: p}, nil
}

func (s *Server) pauseRollout(r *request) (*view, error) {
	c := &rolloutctl.Composition{Name: r.PathValue("name"), Client: s.kube.Typed}
	return afterRollout(c, "You have paused the rollout.", c.Pause(r.Context()))
}

func (s *Server) resumeRollout(r *request) (*view, error) {
	c, err := s.shownComposition(r)
	if err != nil {
		return nil, err
	}
	return afterRollout(c, "You have resumed the rollout.", c.Resume(r.Context()))
}

func (s *Server) undoRollout(r *request) (*view, error) {
	c, err := s.shownComposition(r)
	if err != nil {
		return nil, err
	}
	number, err := positiveField(r, "to")
	if err != nil {
		return nil, err
	}
	return afterRollout(c, fmt.Sprintf("You have put the Composition back as revision %d had it.", number),
		c.Undo(r.Context(), number))
}

// shownComposition returns the Composition of a form, which can be edited only while it is as the page showed it.
func (s *Server) shownComposition(r *request) (*rolloutctl.Composition, error) {
	generation, err := positiveField(r, "generation")
	return &rolloutctl.Composition{Name: r.PathValue("name"), Client: s.kube.Typed, Generation: generation}, err
}

func positiveField(r *request, name string) (int64, error) {
	n, err := strconv.ParseInt(r.PostForm.Get(name), 10, 64)
	if err != nil || n < 1 {
		return 0, refuse(http.StatusBadRequest, "The form's field %q must be a positive number.", name)
	}
	return n, nil
}

func afterRollout(c *rolloutctl.Composition, notice string, err error) (*view, error) {
	switch {
	case err == nil:
		return redirect(rolloutPath(c.Name), notice), nil
	case statusOf(err) == http.StatusInternalServerError && !errors.As(err, new(apierrors.APIStatus)):
		// The Composition is not in a state that allows it.
		return nil, refuse(http.StatusConflict, "%v.", err)
	}
	return nil, err
}
