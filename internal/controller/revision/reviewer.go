package revision

import (
	"context"
	"maps"
	"time"

	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

const (
	// reviewLife is how long one answer serves every Composition.
	reviewLife = time.Second
	// denialLife is the same for a refusal that costs a request of its own.
	denialLife = 10 * time.Second
	// noNamespace has no RoleBindings, so the rules there are the cluster-wide ones.
	noNamespace = "tenon-no-such-namespace"
)

// A reviewer asks the API server what the engine may do. It is for one goroutine.
type reviewer struct {
	client client.Client
	clock  clock.PassiveClock

	asked time.Time
	rules []rbacv1.PolicyRule
	// incomplete says that some authorizer, such as a cloud's webhook, cannot
	// list its rules, so that it must be asked about each permission.
	incomplete bool
	// denied holds when such an authorizer last refused each permission.
	denied map[rule.Permission]time.Time
}

// missing returns the permissions that the engine does not have cluster-wide.
// reported says that some are reported as missing already.
func (r *reviewer) missing(ctx context.Context, needed rule.Set, reported bool) (rule.Set, error) {
	if len(needed) == 0 {
		return nil, nil
	}
	missing := needed.Without(r.rules)
	// An answer from before a grant must not lead to a new report.
	if r.clock.Since(r.asked) > reviewLife || len(missing) > 0 && !reported {
		if err := r.refresh(ctx); err != nil {
			return nil, err
		}
		missing = needed.Without(r.rules)
	}
	if !r.incomplete {
		return missing, nil
	}
	maps.DeleteFunc(r.denied, func(_ rule.Permission, at time.Time) bool { return r.clock.Since(at) > denialLife })
	for p := range missing {
		if _, known := r.denied[p]; known && reported {
			continue
		}
		review := rule.Request{Permission: p}.Review()
		if err := r.client.Create(ctx, review); err != nil {
			return nil, errors.Wrapf(err, "cannot ask whether the engine may %s %s", p.Verb, p.GroupResource)
		}
		if review.Status.Allowed {
			delete(missing, p)
		} else {
			r.denied[p] = r.clock.Now()
		}
	}
	return missing, nil
}

func (r *reviewer) refresh(ctx context.Context) error {
	review := &authorizationv1.SelfSubjectRulesReview{}
	review.Spec.Namespace = noNamespace
	if err := r.client.Create(ctx, review); err != nil {
		return errors.Wrap(err, "cannot ask what the engine may do")
	}
	r.asked, r.rules, r.incomplete = r.clock.Now(), nil, review.Status.Incomplete
	for _, granted := range review.Status.ResourceRules {
		r.rules = append(r.rules, rbacv1.PolicyRule{
			APIGroups: granted.APIGroups, Resources: granted.Resources, ResourceNames: granted.ResourceNames,
			Verbs: granted.Verbs,
		})
	}
	return nil
}
