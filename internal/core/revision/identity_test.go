package revision

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

func TestEditDiffersAtEachReturn(t *testing.T) {
	// An edit is a letter for the Composition's content, and another for its labels. A - prunes the history.
	for name, tc := range map[string]struct{ edits, want string }{
		"new content":                   {"Aa Ba Ca", "1 1 1"},
		"no edit":                       {"Aa Ba Aa Aa", "1 1 3 3"},
		"the same revision again":       {"Aa Ba Aa Ba Aa", "1 1 3 4 5"},
		"old content under a new label": {"Aa Bb Ac Bd", "1 1 3 4"},
		"only the label":                {"Aa Ab Aa Ba Ac Ad Aa", "1 1 1 1 5 5 5"},
		"pruned content":                {"Aa Ba - Ca - Aa Ba Da", "1 1 1 4 5 1"},
		"pruned under another label":    {"Aa Ab - Ac Ba - Ad", "1 1 1 1 5"},
	} {
		var history []v1.CompositionRevision
		var got []string
		for edit := range strings.FieldsSeq(tc.edits) {
			if edit == "-" {
				for ; len(history) > 1; history = history[1:] {
					MarkPruned(&history[len(history)-1], &history[0])
				}
				continue
			}
			comp := &v1.Composition{}
			comp.Spec.CompositeTypeRef.Kind, comp.Labels = edit[:1], map[string]string{"version": edit[1:]}
			rev := Of(comp)
			MarkReturn(rev, history)
			history = slices.DeleteFunc(history, func(r v1.CompositionRevision) bool { return r.Name == rev.Name })
			rev.Spec.Revision = int64(len(got) + 1)
			history = append(history, *rev)
			_, returned, _ := strings.Cut(IdentityOf(rev).Edit, "/")
			got = append(got, returned)
		}
		if diff := cmp.Diff(strings.Fields(tc.want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
