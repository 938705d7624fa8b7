// Package account installs the chart's ServiceAccounts and roles in a test's
// cluster, so that the engine runs there with what it has in production.
package account

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/admin/chart"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/test/rig"
)

// Namespace holds the accounts, and is where they may have Leases.
const Namespace = chart.DefaultNamespace

const tokenLife = 24 * time.Hour

// Accounts holds the credentials of the chart's two accounts: real tokens.
type Accounts struct {
	// Engine is for tenon-controller, and RoleManager for tenon-controller rbac.
	Engine, RoleManager *rest.Config

	config *rest.Config
	admin  kubernetes.Interface
}

// Install applies the chart's accounts, roles and bindings, with its default
// values, and returns once they are in force. It can be repeated.
func Install(ctx context.Context, admin *rest.Config) (*Accounts, error) {
	if err := applyChart(ctx, unlimited(admin)); err != nil {
		return nil, errors.Wrap(err, "cannot install the chart's accounts")
	}
	return LogIn(ctx, admin)
}

func unlimited(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	return cfg
}

// LogIn is Install for a cluster that has the chart already.
func LogIn(ctx context.Context, admin *rest.Config) (*Accounts, error) {
	admin = unlimited(admin)
	client, err := kubernetes.NewForConfig(admin)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	a := &Accounts{config: admin, admin: client}
	if a.Engine, err = a.logIn(ctx, "tenon-controller", corev1.Resource("secrets")); err != nil {
		return nil, err
	}
	if a.RoleManager, err = a.logIn(ctx, "tenon-rbac-manager", rbacv1.Resource("clusterroles")); err != nil {
		return nil, err
	}
	return a, nil
}

func applyChart(ctx context.Context, admin *rest.Config) error {
	objects, err := chart.Render(Namespace, map[string]any{"crds": map[string]any{"install": false}})
	if err != nil {
		return err
	}
	docs := []manifest.Document{{Object: chart.Namespace(Namespace)}}
	for _, o := range objects {
		if o.GetKind() == "ServiceAccount" || o.GroupVersionKind().Group == rbacv1.GroupName {
			docs = append(docs, manifest.Document{Object: o})
		}
	}
	client, err := apply.NewClient(admin, apply.Options{})
	if err == nil {
		_, err = client.Apply(ctx, docs)
	}
	return err
}

// logIn waits until the account may list a resource of its ClusterRole, and
// create the Leases of its Role.
func (a *Accounts) logIn(ctx context.Context, name string, listed schema.GroupResource) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLife.Seconds()))},
	}
	token, err := a.admin.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot get a token for ServiceAccount %s", name)
	}
	cfg := rest.AnonymousClientConfig(a.config)
	cfg.BearerToken = token.Status.Token
	return cfg, awaitAllowed(ctx, cfg,
		rule.Request{Permission: rule.Permission{GroupResource: listed, Verb: "list"}},
		rule.Request{
			Permission: rule.Permission{GroupResource: coordinationv1.Resource("leases"), Verb: "create"}, Namespace: Namespace,
		})
}

// Grant lets the engine compose some resources, such as "deployments.apps", as
// an operator would: by a labelled ClusterRole. It returns once that is in force.
func (a *Accounts) Grant(ctx context.Context, role string, resources ...string) error {
	if err := a.writeRole(ctx, role, resources...); err != nil {
		return err
	}
	var requests []rule.Request
	for _, r := range resources {
		requests = append(requests,
			rule.Request{Permission: rule.Permission{GroupResource: schema.ParseGroupResource(r), Verb: "create"}})
	}
	return awaitAllowed(ctx, a.Engine, requests...)
}

func (a *Accounts) writeRole(ctx context.Context, name string, resources ...string) error {
	role := rbacv1ac.ClusterRole(name).WithLabels(map[string]string{rule.LabelEngine: "true"})
	for _, text := range resources {
		r := schema.ParseGroupResource(text)
		role.WithRules(rbacv1ac.PolicyRule().WithAPIGroups(r.Group).WithResources(r.Resource).WithVerbs(rule.Compose...))
	}
	_, err := a.admin.RbacV1().ClusterRoles().Apply(ctx, role, metav1.ApplyOptions{FieldManager: "test", Force: true})
	return errors.Wrapf(err, "cannot apply ClusterRole %s", name)
}

func awaitAllowed(ctx context.Context, cfg *rest.Config, requests ...rule.Request) error {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot create a client")
	}
	for _, request := range requests {
		what := fmt.Sprintf("the permission to %s %s", request.Verb, request.GroupResource)
		err := rig.Await(ctx, what, func(ctx context.Context) (bool, error) {
			review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, request.Review(),
				metav1.CreateOptions{})
			if apierrors.IsUnauthorized(err) {
				return false, nil // The server has yet to see the account.
			}
			return err == nil && review.Status.Allowed, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
