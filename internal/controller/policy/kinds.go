package policy

import (
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/core/rbac"
)

// rediscovery is how often a kind that an aggregated API server may bring is looked for.
const rediscovery = time.Minute

// clusterKinds returns the built-in kinds and those of CRDs. It asks the server
// only about the policy's other groups, which an aggregated API server may have.
func (p *pass) clusterKinds(ctx context.Context) (policy.Kinds, error) {
	var crds extv1.CustomResourceDefinitionList
	if err := p.registry.cache.List(ctx, &crds, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list CRDs")
	}
	kinds := policy.Kinds(rbac.BuiltinKinds())
	for i := range crds.Items {
		kinds = append(kinds, schema.GroupKind{Group: crds.Items[i].Spec.Group, Kind: crds.Items[i].Spec.Names.Kind})
	}
	others := sets.New[string]()
	for _, r := range p.policy.Spec.ResourceRules {
		if (r.Kind != "" || len(p.policy.Retained) > 0) && strings.Contains(r.Group, ".") &&
			!kinds.Has(schema.GroupKind{Group: r.Group}) {
			others.Insert(r.Group)
		}
	}
	for group := range others {
		found, err := p.discover(ctx, group)
		if err != nil {
			// An aggregated server that is down must not keep the policy from being enforced.
			p.registry.mgr.GetLogger().Error(err, "Cannot discover a group's kinds", "group", group)
		}
		if len(found) == 0 {
			p.after = rediscovery
		}
		kinds = append(kinds, found...)
	}
	return kinds, nil
}

func (p *pass) discover(ctx context.Context, name string) ([]schema.GroupKind, error) {
	group := &metav1.APIGroup{}
	if err := p.discovery.Get().AbsPath("/apis", name).Do(ctx).Into(group); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var kinds []schema.GroupKind
	for _, version := range group.Versions {
		list := &metav1.APIResourceList{}
		err := p.discovery.Get().AbsPath("/apis", version.GroupVersion).Do(ctx).Into(list)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				kinds = append(kinds, schema.GroupKind{Group: name, Kind: r.Kind})
			}
		}
	}
	return kinds, nil
}
