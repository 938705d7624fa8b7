// Package action lists the actions of an API, starts one, and follows it. It needs only a tenant's permissions.
package action

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/operation"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
)

// The pause between two looks at a run grows from firstPause to lastPause.
const (
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
)

var (
	actions = tenon.GroupVersion.WithResource("publishedactions")
	runs    = tenon.GroupVersion.WithResource("actionruns")
)

// List returns the actions of a kind, by name.
func List(ctx context.Context, c *kube.Client, kind kube.Kind) ([]*tenon.PublishedAction, error) {
	all, err := kube.ListAs[tenon.PublishedAction](ctx, c, kube.Query{Resource: actions})
	if apierrors.IsForbidden(err) {
		return nil, errors.New("you may not list actions: ask for the ClusterRole tenon:users:catalog, " +
			"or name the action that you want to run")
	}
	all = slices.DeleteFunc(all, func(a *tenon.PublishedAction) bool {
		_, resource := operation.SplitName(a.Name)
		return resource != kind.Resource.GroupResource().String()
	})
	slices.SortFunc(all, func(a, b *tenon.PublishedAction) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// Parameters describes an Action's parameters, one to an item, as in "keep (integer, default 7)".
func Parameters(a *tenon.PublishedAction) []string {
	var schema map[string]any
	if a.Spec.Parameters == nil || json.Unmarshal(a.Spec.Parameters.Raw, &schema) != nil {
		return nil
	}
	var out []string
	for name := range object.Map(schema, "properties") {
		property := object.Map(schema, "properties", name)
		about := []string{cmp.Or(object.String(property, "type"), "any")}
		if property["x-kubernetes-int-or-string"] == true {
			about[0] = "integer or string"
		}
		if value, err := json.Marshal(property["default"]); err == nil && property["default"] != nil {
			about = append(about, "default "+string(value))
		} else if slices.Contains(object.Slice(schema, "required"), any(name)) {
			about = append(about, "required")
		}
		out = append(out, name+" ("+strings.Join(about, ", ")+")")
	}
	slices.Sort(out)
	return out
}

// NewRun returns an ActionRun, which the server gives its name.
func NewRun(kind kube.Kind, claim object.Ref, action string, parameters map[string]any) *unstructured.Unstructured {
	spec := map[string]any{
		"actionRef": map[string]any{"name": action + "." + kind.Resource.GroupResource().String()},
		"claimRef":  map[string]any{"name": claim.Name},
	}
	if len(parameters) > 0 {
		spec["parameters"] = parameters
	}
	run := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	run.SetGroupVersionKind(tenon.ActionRunGVK)
	run.SetNamespace(claim.Namespace)
	run.SetGenerateName(strings.TrimRight(text.Truncate(claim.Name+"-"+action, 56, ""), ".") + "-")
	return run
}

// Start creates a run.
func Start(ctx context.Context, c *kube.Client, run *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	created, err := c.Dynamic.Resource(runs).Namespace(run.GetNamespace()).Create(ctx, run, metav1.CreateOptions{})
	return created, errors.Wrap(err, "cannot create the ActionRun")
}

// Await returns a run once it has finished, and reports each new message until then. If ctx ends first, it returns
// the run as it last was, and the context's error. It polls, so that it outlasts a restart of the API server.
func Await(
	ctx context.Context, c *kube.Client, run *unstructured.Unstructured, progress func(message string),
) (*unstructured.Unstructured, error) {
	last := ""
	for pause := firstPause; ; pause = min(pause*3/2, lastPause) {
		now, err := c.Dynamic.Resource(runs).Namespace(run.GetNamespace()).Get(ctx, run.GetName(), metav1.GetOptions{})
		message := last
		switch {
		case apierrors.IsNotFound(err), err == nil && now.GetUID() != run.GetUID():
			return run, errors.Errorf("ActionRun %s was deleted", run.GetName())
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return run, errors.Wrapf(err, "cannot wait for ActionRun %s", run.GetName())
		case err == nil && operation.Finished(now.Object):
			return now, nil
		case err == nil:
			run, message = now, object.ConditionOf(now.Object, ops.TypeSucceeded).Message
		case ctx.Err() == nil:
			message = "Cannot read it: " + err.Error()
		}
		if message != last && message != "" {
			last = message
			progress(message)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return run, errors.WithStack(ctx.Err())
		}
	}
}

// Outputs returns the outputs of a run's steps, merged.
func Outputs(run *unstructured.Unstructured) (outputs map[string]any) {
	for _, item := range object.Slice(run.Object, "status", "pipeline") {
		step, _ := item.(map[string]any)
		outputs = object.Merge(outputs, object.Map(step, "output"), object.MergeRules{})
	}
	return outputs
}
