// Package claim runs the pass of package core/claim over the claims of each XRD.
package claim

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/controller/claim/classes"
	core "github.com/tenon-dev/tenon/internal/core/claim"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Role returns the claim controller of an XRD.
func Role(pl *platform.Platform, server client.Reader, reporter status.Reporter) loop.Role {
	return loop.Role{Query: cluster.Claims, New: func(l *loop.Loop) loop.Reconciler {
		r := &reconciler{loop: l, platform: pl, server: server, reporter: reporter}
		r.composites = l.Watch(cluster.Composites(l.Definition().CompositeResourceDefinition), r.compositeChanged)
		if l.Definition().Spec.OfferClasses {
			r.classes = classes.NewIndex(l, server)
		}
		return r
	}}
}

type reconciler struct {
	loop       *loop.Loop
	composites *cache.Store
	platform   *platform.Platform
	server     client.Reader
	reporter   status.Reporter
	// classes is nil unless the XRD offers them.
	classes core.Classes
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	// While the XRD changes version, every composite seems to be gone. This loop
	// is about to be replaced.
	if moved := (*cluster.NotServedError)(nil); errors.As(r.composites.Err(), &moved) && moved.Alternative != "" {
		return loop.Result{}, cluster.ErrStale
	}
	result, err := core.Reconcile(ctx, r.env(reads), stored)
	return r.reporter.Finish(ctx, result.Result, err)
}

// CleanUp implements loop.OrphanCleaner.
func (r *reconciler) CleanUp(ctx context.Context, last *cluster.Object, reads *loop.Reads) error {
	result, err := core.CleanUp(ctx, r.env(reads), last)
	_, _ = r.reporter.Finish(ctx, result.Result, nil) // The loop retries on any error.
	return err
}

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cluster.Object, reads *loop.Reads) {
	if _, wanted := object.SecretRef(stored.Decode().Object); wanted {
		connection.Warm(reads)
	}
}

func (r *reconciler) Forget(_ context.Context, key types.NamespacedName) {
	if r.classes != nil {
		r.classes.Decided(key)
	}
}

func (r *reconciler) env(reads *loop.Reads) *core.Env {
	return &core.Env{
		Cluster: reads, Platform: r.platform, Clock: r.loop.Clock(), Def: r.loop.Definition(),
		Claims: r.loop.Objects, Composites: r.composites, Classes: r.classes, ListMetadata: r.listMetadata,
		RollsWorkloads: true,
	}
}

func (r *reconciler) listMetadata(ctx context.Context, q cluster.Query) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	selectors := &metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields}
	list.SetGroupVersionKind(q.GVK)
	err := r.server.List(ctx, list, &client.ListOptions{Namespace: q.Namespace, Raw: selectors})
	return list.Items, err
}

// compositeChanged wakes the claim that the composite names, and the claims
// that name the composite.
func (r *reconciler) compositeChanged(before, after *cluster.Object) {
	var claims []types.NamespacedName
	for _, xr := range []*cluster.Object{before, after} {
		if xr == nil {
			continue
		}
		if namespace, name, bound := strings.Cut(xr.Link, "/"); bound {
			claims = append(claims, types.NamespacedName{Namespace: namespace, Name: name})
		}
		for _, claim := range r.loop.Objects.Linked(xr.Key.Name) {
			claims = append(claims, claim.Key)
		}
	}
	r.loop.EnqueueFor(before, after, claims...)
}
