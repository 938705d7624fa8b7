package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

// measureVariants counts the requests of claims that do the same job in other ways.
func measureVariants(ctx context.Context, t *trial) error {
	for _, v := range []struct {
		name          string
		build         func(string, int) workload.Workload
		writes, reads figure
	}{
		{"patched", workload.Patched, patchedWrites, patchedReads},
		{"templated", workload.Templated, templatedWrites, templatedReads},
		{"graph", workload.Graph, graphWrites, graphReads},
		{"classed", workload.Classed, classedWrites, classedReads},
		{"secret", workload.WithSecret, secretWrites, secretReads},
	} {
		l, err := t.warmLoad(ctx, v.build(v.name, workload.Resources))
		if err != nil {
			return errors.Wrap(err, v.name)
		}
		c, err := t.batch(ctx, l, "stack", t.sample)
		if err != nil {
			return err
		}
		n, made := float64(t.sample), c.requests.sum(call.isWrite)
		if v.writes == secretWrites {
			own := c.requests.sum(call.isWrite, func(c call) bool { return c.resource == secrets.Resource })
			if own < n {
				return errors.Errorf("%d claims asked for a Secret, but Secrets were written %.0f times", t.sample, own)
			}
			t.record(secretOwnWrites, t.sample, own/n)
			made -= own
		}
		if v.writes == classedWrites {
			// The batch costs these once, however many claims it has.
			counts := c.requests.sum(call.isWrite, func(c call) bool {
				return strings.HasSuffix(c.resource, "classes") && c.subresource == "status"
			})
			t.record(classCountWrites, t.sample, counts)
			made -= counts
		}
		t.record(v.writes, t.sample, made/n)
		t.record(v.reads, t.sample, c.requests.sum(call.isRead)/n)
	}
	return nil
}

// measureEdit edits a Composition that has one claim, and again when it has
// more. The difference leaves out what an edit costs once, such as its revision.
func measureEdit(ctx context.Context, t *trial) error {
	l, err := t.warmLoad(ctx, workload.Patched("edit", workload.Resources))
	if err != nil {
		return err
	}
	alone, err := t.edit(ctx, 1)
	if err != nil {
		return err
	}
	if err := l.run(ctx, names("stack", t.sample)); err != nil {
		return err
	}
	all, err := t.edit(ctx, 1+t.sample)
	if err != nil {
		return err
	}
	t.record(editWrites, t.sample, all.requests.minus(alone.requests).sum(call.isWrite)/float64(t.sample))
	return nil
}

// edit changes one resource of each claim, and waits until all show it.
func (t *trial) edit(ctx context.Context, claims int) (cost, error) {
	value := fmt.Sprint("for-", claims)
	composition := workload.Edited("edit", workload.Resources, value).Definitions[1]
	compositions, err := t.served(ctx, composition.GroupVersionKind())
	if err != nil {
		return cost{}, err
	}
	return t.costOf(ctx, fmt.Sprintf("an edit for %d claims", claims), func() error {
		spec := document{"spec": composition.Object["spec"]}
		if err := patch(ctx, t.clients[0].Resource(compositions), composition.GetName(), spec); err != nil {
			return err
		}
		return rig.Await(ctx, "the edit to reach every claim", func(ctx context.Context) (bool, error) {
			list, err := t.clients[0].Resource(configMaps).Namespace(workload.Namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return false, err
			}
			reached := 0
			for _, part := range list.Items {
				if object.String(part.Object, "data", "edit") == value {
					reached++
				}
			}
			return reached == claims, nil
		})
	})
}
