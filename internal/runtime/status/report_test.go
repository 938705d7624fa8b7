package status

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestReport(t *testing.T) {
	type result struct {
		Saved, Event string
		Retried      bool
	}
	conflict := func(reason metav1.StatusReason, message string) error {
		return RequestFailed("cannot write", &apierrors.StatusError{ErrStatus: metav1.Status{
			Code: http.StatusConflict, Reason: reason, Message: message,
		}})
	}
	const denial = "a webhook denied the request"
	denied := result{"False cannot write: " + denial, "cannot write: " + denial, true}
	for name, tc := range map[string]struct {
		err        error
		generation int64
		want       result
	}{
		"done":                 {nil, 1, result{Saved: "True "}},
		"nothing new":          {Waitingf("Waiting", "old"), 1, result{}},
		"only a generation":    {Waitingf("Waiting", "old"), 2, result{Saved: "False old"}},
		"waiting":              {Waitingf("Waiting", "new"), 1, result{"False new", "new", false}},
		"terminal and wrapped": {errors.Wrap(Terminalf("Invalid", "b"), "a"), 1, result{"False a: b", "a: b", false}},
		"any other error":      {errors.New("broken"), 1, result{"False broken", "broken", true}},
		"loading":              {cluster.ErrLoading, 1, result{}},
		"transient":            {cluster.ErrStale, 1, result{Retried: true}},
		"a lost update":        {conflict(metav1.StatusReasonConflict, "modified"), 1, result{}},
		"a lost create":        {conflict(metav1.StatusReasonAlreadyExists, "exists"), 1, result{}},
		"a webhook's conflict": {conflict(metav1.StatusReasonConflict, denial), 1, denied},
		"a webhook's namesake": {conflict(metav1.StatusReasonAlreadyExists, denial), 1, denied},
	} {
		var got result
		now := time.Unix(1000, 0)
		stored := object.Conditions{}.With(now.Add(-time.Hour), object.Unready("Waiting", "old").At(1))
		subject := Subject{
			Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Generation: tc.generation}}, Conditions: stored,
			Save: func(_ context.Context, conditions object.Conditions) (bool, error) {
				if conditions[0] != stored[0] {
					got.Saved = conditions[0].Status + " " + conditions[0].Message
				}
				return got.Saved != "", nil
			},
		}
		r := Reporter{Clock: clocktesting.NewFakePassiveClock(now)}
		r.Record = func(_ runtime.Object, e Event) { got.Event = e.Message }
		o := Of(tc.err)
		update := Update{Condition: o.Condition(object.TypeReady), Event: Event{Reason: "Test"}}
		_, err := r.Report(t.Context(), subject, o, update)
		got.Retried = err != nil
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
