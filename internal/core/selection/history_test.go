package selection

import (
	"strconv"
	"strings"
	"testing"

	"github.com/pkg/errors"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// historyOf has a revision for each state, named by its number.
func historyOf(states string) History {
	h := History{Composition: &v1.Composition{}, Compile: func(rev *v1.CompositionRevision) error {
		if rev.Labels["state"] == "invalid" {
			return errors.New("a mistake")
		}
		return nil
	}}
	for i, state := range strings.Fields(states) {
		rev := v1.CompositionRevision{}
		rev.Name, rev.Spec.Revision, rev.Labels = strconv.Itoa(i+1), int64(i+1), map[string]string{"state": state}
		switch state {
		case "invalid", "mended":
			rev.Annotations = map[string]string{v1.AnnotationInvalid: "true"}
		case "Halted", "RolledBack":
			rev.Annotations = map[string]string{v1.AnnotationRolloutFailed: state}
		}
		h.Revisions = append(h.Revisions, rev)
	}
	return h
}

func TestChoosePassesOverWithheldRevisions(t *testing.T) {
	for _, tc := range []struct{ states, stable, current, want string }{
		{"good invalid", "", "1", "1"},
		{"good good invalid invalid", "", "", "2"},
		{"good invalid good", "", "1", "3"},
		{"good mended invalid", "", "1", "2"},
		{"invalid invalid", "", "1", "2"},
		{"good invalid", "", "2", "2"},
		{"good RolledBack", "", "2", "1"},
		{"good RolledBack invalid", "", "", "1"},
		{"good Halted", "", "2", "2"},
		{"good Halted", "", "1", "1"},
		{"good Halted good", "", "2", "3"},
		{"good invalid", "1", "", "1"},
		{"good good invalid", "1", "2", "2"},
		{"good good invalid", "1", "1", "1"},
		{"good invalid", "2", "", "1"},
	} {
		h := historyOf(tc.states)
		if tc.stable != "" {
			h.Composition.Spec.Rollout = &v1.Rollout{}
			h.Composition.Status.Rollout = &v1.RolloutStatus{Phase: v1.RolloutProgressing, StableRevision: tc.stable}
		}
		if got, err := h.Choose(h.Revisions, tc.current); err != nil || got.Name != tc.want {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}

func TestSelectorOfOnlyAFailedRevisionGetsNothingNew(t *testing.T) {
	h := historyOf("good RolledBack")
	if _, err := h.Choose(h.Revisions[1:], ""); err == nil || !strings.Contains(err.Error(), "whose rollout failed") {
		t.Errorf("a new composite gets %v", err)
	}
	if got, err := h.Choose(h.Revisions[1:], "2"); err != nil || got.Name != "1" {
		t.Errorf("a composite that has it gets %+v, %v", got, err)
	}
}
