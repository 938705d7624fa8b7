package fleet

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

// rolloutOf returns a Composition's rollout, or nil if it has none that is unfinished.
func rolloutOf(u *unstructured.Unstructured) *Rollout {
	status := decode[v1.RolloutStatus](object.Map(u.Object, "status", "rollout"))
	if status == nil || status.Phase == v1.RolloutComplete {
		return nil
	}
	r := &Rollout{
		Composition: u.GetName(), Phase: status.Phase, Message: redact.Credentials(status.Message),
		Revision: status.Revision, StableRevision: status.StableRevision, Wave: int(status.Wave),
		Composites: int(status.Composites), Updated: int(status.Updated), Ready: int(status.Ready),
	}
	if status.ObservedGeneration != u.GetGeneration() {
		r.Message = "The engine has not yet acted on the latest edit of the Composition"
	}
	if spec := decode[v1.Rollout](object.Map(u.Object, "spec", "rollout")); spec != nil {
		for i, target := range rollout.NewPlan(spec).Targets() {
			r.Waves = append(r.Waves, Wave{Target: target, State: rolloutctl.StateOfWave(status, i+1)})
		}
	}
	return r
}

// decode returns nil for a field that is absent, or that the API server should have refused.
func decode[T any](field map[string]any) *T {
	var typed *T
	if encoded, err := json.Marshal(field); err != nil || json.Unmarshal(encoded, &typed) != nil {
		return nil
	}
	return typed
}
