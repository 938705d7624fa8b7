package lifecycle

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

// readyReason returns the reason of the Ready condition, which names the state.
func (p *Pass) readyReason() string {
	if c := meta.FindStatusCondition(*p.subject.Conditions, v1alpha1.ConditionReady); c != nil {
		return c.Reason
	}
	return ""
}

// announce records an event if the status that was just saved has another state
// than the last. A retry that fails in the same way is none.
func (p *Pass) announce() {
	c := meta.FindStatusCondition(*p.subject.Conditions, v1alpha1.ConditionReady)
	if p.Events == nil || c == nil || c.Reason == p.state {
		return
	}
	p.state = c.Reason
	kind := corev1.EventTypeWarning
	if c.Status == metav1.ConditionTrue || isProgress(c.Reason) {
		kind = corev1.EventTypeNormal
	}
	p.Events.Eventf(p.stored.Decode(), nil, kind, c.Reason, "Reconcile", "%s", notice.Note(cmp.Or(c.Message, "it is ready")))
}

func isProgress(reason string) bool {
	switch reason {
	case v1alpha1.ReasonProvisioning, v1alpha1.ReasonUpdatingInstance, v1alpha1.ReasonDeprovisioning,
		v1alpha1.ReasonBinding, v1alpha1.ReasonUnbinding, v1alpha1.ReasonErrorInstanceNotReady:
		return true
	}
	return false
}
