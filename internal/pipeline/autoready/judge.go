package autoready

import (
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Judge applies the usual checks to an object, for steps that must know its
// readiness before this one runs. The reason is empty if the object's own
// conditions say what it waits for.
func Judge(live step.Object) (ready bool, reason string) {
	var r step.Resource
	check(&r, live)
	return r.Readiness == step.Ready, r.Reason
}

// HasCheck reports whether an object's kind has a check of its own, beside the
// condition Ready.
func HasCheck(live step.Object) bool {
	return checks[kind{object.String(live, "apiVersion"), object.String(live, "kind")}] != nil
}
