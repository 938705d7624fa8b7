package main

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xcrd"
	xpv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

const (
	floorWorkers = 8
	floorLabel   = "tenon.dev/bench-floor"
)

// The floor's kinds have a group of their own, so that it can run beside an engine.
var (
	floorVersion = schema.GroupVersion{
		Group: "floor." + workload.GroupVersion.Group, Version: workload.ClaimKind.Version,
	}
	floorClaims     = floorVersion.WithResource(workload.Claims.Resource)
	floorComposites = floorVersion.WithResource(workload.Composites.Resource)
	configMaps      = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	floorApply      = metav1.ApplyOptions{FieldManager: "floor", Force: true}
)

type document = map[string]any

// floorLoad makes claims ready with no engine.
func (t *trial) floorLoad(ctx context.Context) (*load, error) {
	crds, err := floorCRDs()
	if err != nil {
		return nil, err
	}
	template := workload.Claim("")
	template.SetAPIVersion(floorVersion.String())
	if _, err := t.define(ctx, workload.Workload{Definitions: crds, Template: template}); err != nil {
		return nil, err
	}
	// The floor stands in for an engine, so only the creates go through t.clients.
	engine, err := connect(t.config)
	if err != nil {
		return nil, err
	}
	return &load{
		claims: floorClaims,
		run: func(ctx context.Context, names []string) error {
			return share(ctx, floorWorkers, names, func(ctx context.Context, worker int, name string) error {
				err := floorWrites(ctx, t.clients[worker%connections], engine[worker%connections], name)
				return errors.Wrapf(err, "claim %s", name)
			})
		},
		remove: func(ctx context.Context) error { return removeFloor(ctx, t.cluster, crds) },
	}, nil
}

// floorCRDs have the schemas that Crossplane generates, as validating against
// them is part of each write's cost.
func floorCRDs() ([]*unstructured.Unstructured, error) {
	xrd := &xpv1.CompositeResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(workload.XRD().Object, xrd); err != nil {
		return nil, err
	}
	xrd.Name, xrd.Spec.Group = floorComposites.GroupResource().String(), floorVersion.Group

	var crds []*unstructured.Unstructured
	for _, generate := range []func(*xpv1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, error){
		xcrd.ForCompositeResource, xcrd.ForCompositeResourceClaim,
	} {
		crd, err := generate(xrd)
		if err != nil {
			return nil, err
		}
		crd.APIVersion, crd.Kind, crd.OwnerReferences = extv1.SchemeGroupVersion.String(), "CustomResourceDefinition", nil
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		crds = append(crds, &unstructured.Unstructured{Object: fields})
	}
	return crds, nil
}

// floorWrites makes the ten writes that a ready claim needs.
func floorWrites(ctx context.Context, user, engine dynamic.Interface, name string) error {
	claim := workload.Claim(name)
	claim.SetAPIVersion(floorVersion.String())
	_, err := user.Resource(floorClaims).Namespace(workload.Namespace).Create(ctx, claim, metav1.CreateOptions{})
	if err != nil {
		return err
	}

	claims, composites := engine.Resource(floorClaims).Namespace(workload.Namespace), engine.Resource(floorComposites)
	composite := floorComposite(claim)
	if err := patch(ctx, claims, name, document{
		"metadata": document{"finalizers": []any{"finalizer.apiextensions.crossplane.io"}},
		"spec":     document{"resourceRef": object.RefTo(composite.Object).Value()},
	}); err != nil {
		return err
	}
	if composite, err = composites.Apply(ctx, composite.GetName(), composite, floorApply); err != nil {
		return err
	}
	parts := engine.Resource(configMaps).Namespace(workload.Namespace)
	for i := range workload.Resources {
		part := floorPart(composite, i)
		if _, err := parts.Apply(ctx, part.GetName(), part, floorApply); err != nil {
			return err
		}
	}

	status := document{"status": readyStatus(holds("Synced", "ReconcileSuccess"))}
	if err := patch(ctx, composites, composite.GetName(), status, "status"); err != nil {
		return err
	}
	return patch(ctx, claims, name, status, "status")
}

func floorComposite(claim *unstructured.Unstructured) *unstructured.Unstructured {
	name, claimRef := "floor-"+claim.GetName(), object.RefTo(claim.Object).Value()
	parts := make([]any, workload.Resources)
	for i, part := range names(name, workload.Resources) {
		parts[i] = document{"apiVersion": "v1", "kind": "ConfigMap", "name": part}
	}
	return &unstructured.Unstructured{Object: document{
		"apiVersion": floorVersion.String(),
		"kind":       workload.CompositeKind.Kind,
		"metadata":   document{"name": name},
		"spec":       document{"size": "small", "region": "eu", "claimRef": claimRef, "resourceRefs": parts},
	}}
}

func floorPart(composite *unstructured.Unstructured, i int) *unstructured.Unstructured {
	part := &unstructured.Unstructured{Object: document{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   document{"name": fmt.Sprintf("%s-%d", composite.GetName(), i), "labels": document{floorLabel: "true"}},
		"data":       document{"region": "eu", "tier": workload.Tier, "id": fmt.Sprintf("eu-small-%d", i)},
	}}
	part.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(composite, composite.GroupVersionKind())})
	return part
}

// removeFloor leaves a cluster that stays as the floor found it.
func removeFloor(ctx context.Context, c *cluster, crds []*unstructured.Unstructured) error {
	client := c.clients[0]
	claims := client.Resource(floorClaims).Namespace(workload.Namespace)
	list, err := claims.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, claim := range list.Items {
		if err := patch(ctx, claims, claim.GetName(), document{"metadata": document{"finalizers": nil}}); err != nil {
			return err
		}
	}
	parts := client.Resource(configMaps).Namespace(workload.Namespace)
	err = parts.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: floorLabel})
	if err != nil {
		return err
	}
	definitions := client.Resource(kube.CRDs)
	for _, crd := range crds {
		if err := definitions.Delete(ctx, crd.GetName(), metav1.DeleteOptions{}); err != nil {
			return err
		}
		if err := rig.Await(ctx, "CRD "+crd.GetName()+" to go", func(ctx context.Context) (bool, error) {
			_, err := definitions.Get(ctx, crd.GetName(), metav1.GetOptions{})
			return kerrors.IsNotFound(err), ctrlclient.IgnoreNotFound(err)
		}); err != nil {
			return err
		}
	}
	return nil
}
