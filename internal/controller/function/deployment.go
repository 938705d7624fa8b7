package function

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/pipeline/remote"
)

// useImage runs the function on Crossplane's pods for as long as they will do,
// and then on Tenon's own. The old ones serve until the new ones can.
func (p *pass) useImage(ctx context.Context, fn *pkgv1.Function) runtimeState {
	old, err := p.inherited(ctx, fn)
	if err != nil {
		return runtimeState{err: err}
	}
	if old != nil && old.obsolete == "" {
		return old.runtimeState
	}
	out := p.deploy(ctx, fn)
	switch {
	case old == nil, p.readOnly && out.healthy:
	case out.healthy && out.err == nil:
		out.err = p.retire(ctx, old)
	case !out.healthy && old.healthy:
		out.route = old.route
		out.health = strings.TrimSpace("Crossplane's pods are being replaced, as " + old.obsolete +
			", and take the calls meanwhile. " + out.health)
	}
	return out
}

// deploy keeps the function's own Deployment.
func (p *pass) deploy(ctx context.Context, fn *pkgv1.Function) runtimeState {
	name := runtimeName(fn)
	host := name + "." + p.namespace + ".svc"
	at, err := p.place(p.ours(deploymentGVK), name)
	if err != nil {
		return runtimeState{runtime: pkgv1.RuntimeDeployment, err: err}
	}
	client, server, err := p.ensureKeys(ctx, fn, host, name+"."+p.namespace, name)
	if err != nil {
		return runtimeState{runtime: pkgv1.RuntimeDeployment, err: err}
	}
	// Pods that cannot be updated may still serve.
	var remark string
	var installErr error
	if !p.readOnly {
		remark, installErr = p.install(ctx, fn, at, server)
	}
	out, deployment := runtimeState{}, &appsv1.Deployment{}
	if exists, err := at.read(deployment); err != nil {
		out.err = err
	} else if exists {
		out = assess(deployment, net.JoinHostPort(host, strconv.Itoa(grpcPort)), client)
	}
	out.runtime, out.remark = pkgv1.RuntimeDeployment, remark
	if installErr != nil {
		out.err = installErr
	} else if out.route == nil && out.err == nil {
		out.err = errors.Errorf("%s does not exist, and is about to be created", at.ref)
	}
	return out
}

func (p *pass) install(ctx context.Context, fn *pkgv1.Function, at place, server keys) (remark string, err error) {
	m := manifests{fn: fn, namespace: p.namespace}
	if m.image, err = imageOf(fn); err != nil {
		return "", err
	}
	if m.config, remark, err = p.runtimeConfig(ctx, fn); err != nil {
		return "", err
	}
	if err := p.putAccount(ctx, fn, m.account()); err != nil {
		return remark, err
	}
	service, err := p.place(p.ours(serviceGVK), at.ref.Name)
	if err == nil {
		err = p.put(ctx, service, m.service())
	}
	if err == nil {
		err = p.put(ctx, at, m.deployment(server.digest()))
	}
	return remark, err
}

// putAccount uses as it is an account that is not this Function's, since a
// runtime config may give several functions the same one.
func (p *pass) putAccount(ctx context.Context, fn *pkgv1.Function, account *corev1.ServiceAccount) error {
	if account == nil {
		return nil
	}
	at, err := p.place(cluster.Named(accountGVK, types.NamespacedName{Namespace: p.namespace, Name: account.Name}),
		account.Name)
	if err != nil {
		return err
	}
	if stored := at.get(); stored != nil && stored.Controller != fn.UID {
		return nil
	}
	return p.put(ctx, at, account)
}

// assess says whether a Deployment can take calls. Its route is not dialled
// unless it can.
func assess(d *appsv1.Deployment, address string, client keys) runtimeState {
	name := "Deployment " + d.Namespace + "/" + d.Name
	var available, stuck bool
	for _, c := range d.Status.Conditions {
		available = available || c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionTrue
		stuck = stuck || c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	}
	problem := name + " has no available pod: see its pods' events and logs"
	restarting := false
	switch {
	case ptr.Deref(d.Spec.Replicas, 1) == 0:
		problem = name + " has 0 replicas: scale it up"
	case available || d.Status.AvailableReplicas > 0:
		out := runtimeState{healthy: !stuck, health: "It runs in " + name, route: &remote.Route{
			Address: address, Certificate: client.certificate, Key: client.key, CA: client.ca,
			Version: fmt.Sprint(d.Status.ObservedGeneration, d.Status.UpdatedReplicas == d.Status.Replicas),
			Fix:     "see the pods of " + name + ", and any network policy between them and Tenon",
		}}
		if stuck {
			out.health = name + " cannot roll out, and its older pods take the calls: see its new pods' events and logs"
		}
		return out
	case d.Status.ObservedGeneration == 0 && len(d.Status.Conditions) == 0:
		problem = name + " has not been started: where there are no nodes, as under tenon up, " +
			"run the function yourself and annotate the Function with " + pkgv1.AnnotationEndpoint + "=HOST:PORT"
	default:
		restarting = !stuck
	}
	return runtimeState{health: problem, route: &remote.Route{Problem: problem, Restarting: restarting}}
}

// deleteRuntime deletes what Tenon made for a function that no longer needs it. It
// starts no watch for a function that has never had a Deployment.
func (p *pass) deleteRuntime(ctx context.Context, fn *pkgv1.Function, out runtimeState) error {
	kinds := []schema.GroupVersionKind{deploymentGVK, serviceGVK}
	if out.runtime != pkgv1.RuntimeEndpoint || out.route.Certificate == "" {
		kinds = append(kinds, secretGVK)
	}
	key := types.NamespacedName{Namespace: p.namespace, Name: runtimeName(fn)}
	for _, gvk := range kinds {
		if fn.Status.Runtime == pkgv1.RuntimeDeployment {
			if _, err := p.watches.store(p.ours(gvk)); err != nil {
				return err
			}
		}
		store := p.watches.peek(p.ours(gvk))
		if store == nil {
			continue
		}
		if o := store.Get(key); o != nil && o.Controller == fn.UID && !o.Deleting {
			if err := store.Delete(ctx, o, metav1.DeletePropagationBackground); err != nil {
				return errors.Wrapf(err, "cannot delete %s %s", gvk.Kind, key)
			}
		}
	}
	return nil
}
