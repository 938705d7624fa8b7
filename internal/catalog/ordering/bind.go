package ordering

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A Bind asks for the credentials of an Instance or a claim. Only Target is needed.
type Bind struct {
	// Target is NAME or KIND/NAME.
	Target                        string
	Name, SecretName, ServiceName string
	// Workload is deployment/NAME or statefulset/NAME.
	Workload string
	// Env injects environment variables, and not files.
	Env bool
	Parameters
}

// Bind creates a Binding, or makes a claim ask for its connection Secret. It
// returns the one or the other.
func (c *Client) Bind(ctx context.Context, b Bind) (Object, error) {
	o, err := c.findOrdered(ctx, b.Target)
	if err != nil {
		return o, err
	}
	if !isInstance(o.kind) {
		return c.bindClaim(ctx, o, b)
	}
	// A second Binding would otherwise ask for the first one's Secret and Service.
	spec := nonEmpty(map[string]string{
		"secretName": cmp.Or(b.SecretName, b.Name), "serviceName": cmp.Or(b.ServiceName, asServiceName(b.Name)),
	})
	object.Set(spec, o.GetName(), "instanceRef", "name")
	if b.Workload != "" || b.Env {
		if spec["workload"], err = b.workload(); err != nil {
			return o, err
		}
	}
	if err := b.addTo(spec, c.bindingSchema(ctx, o, b)); err != nil {
		return o, err
	}
	return c.Create(ctx, c.newObject(bindingKind, cmp.Or(b.Name, o.GetName()), spec), false)
}

// asServiceName returns "" for a name that no Service can have.
func asServiceName(name string) string {
	if len(validation.IsDNS1035Label(name)) > 0 {
		return ""
	}
	return name
}

func (b Bind) workload() (map[string]any, error) {
	apps := appsv1.SchemeGroupVersion
	word, name, _ := strings.Cut(b.Workload, "/")
	for _, k := range []kube.Kind{
		{Name: "Deployment", Resource: apps.WithResource("deployments"), ShortNames: []string{"deploy"}},
		{Name: "StatefulSet", Resource: apps.WithResource("statefulsets"), ShortNames: []string{"sts"}},
	} {
		if !answersTo(k, word) || name == "" {
			continue
		}
		workload := map[string]any{"kind": k.Name, "name": name}
		if b.Env {
			workload["as"] = string(catalog.InjectEnv)
		}
		return workload, nil
	}
	return nil, errors.Errorf("--workload is %q: give deployment/NAME or statefulset/NAME", b.Workload)
}

// bindingSchema returns the plan's schema for binds, which gives the types of the --param values,
// or nil.
func (c *Client) bindingSchema(ctx context.Context, instance Object, b Bind) map[string]any {
	if len(b.Pairs) == 0 {
		return nil
	}
	status := object.Map(instance.Object, "status")
	plans, _ := listOrSkip[catalog.ServicePlan](ctx, c, servicePlanKind)
	for _, p := range plans {
		if p.Spec.BrokerName == status["brokerName"] && p.Spec.ExternalID == status["planID"] {
			return decoded(p.Spec.BindingCreateParameterSchema)
		}
	}
	return nil
}

func (c *Client) bindClaim(ctx context.Context, o Object, b Bind) (Object, error) {
	switch {
	case !o.kind.IsClaim():
		return o, errors.Errorf("%s has no connection Secret: its Composition writes any that it needs", o)
	case b.Name != "", b.ServiceName != "", b.Workload != "", b.Env, b.given():
		return o, errors.Errorf("%s is a claim, which gets a Secret and nothing else: give only --secret-name", o)
	}
	has := SecretOf(o)
	if has != "" && cmp.Or(b.SecretName, has) == has {
		return o, nil
	}
	if has != "" {
		return o, errors.Errorf("%s can have one Secret, and has %s: unbind it first", o, has)
	}
	return c.patch(ctx, o,
		map[string]any{object.FieldSecretRef: map[string]any{"name": cmp.Or(b.SecretName, o.GetName())}})
}

// SecretOf returns the name of the Secret that a Binding or a claim asks for.
func SecretOf(o Object) string {
	if o.kind.Resource == bindingKind.Resource {
		return cmp.Or(object.String(o.Object, "spec", "secretName"), object.String(o.Object, "spec", "instanceRef", "name"))
	}
	return object.String(o.Object, "spec", object.FieldSecretRef, "name")
}

// AwaitBound waits until the credentials are in the Secret.
func (c *Client) AwaitBound(ctx context.Context, o Object, w Wait) error {
	return c.await(ctx, o, w, "ready", func(now *Object) (bool, error) {
		if ready, err := isReady(o, now); !ready || o.kind.Resource == bindingKind.Resource {
			return ready, err
		}
		// A claim can be ready without its Secret. The Synced condition then says why there is none.
		if remark := object.ConditionsOf(now.Object).Get(object.TypeSynced).Message; !published(*now) && remark != "" {
			return false, &WaitError{o.String() + " has no credentials: " + remark, exitFailed}
		}
		return published(*now), nil
	})
}

func published(claim Object) bool {
	return object.Value(claim.Object, "status", object.FieldConnectionDetails, "lastPublishedTime") != nil
}
