// Package install puts Tenon's own CRDs and admission policies in a cluster.
package install

import (
	"context"
	"io/fs"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/cluster"
	"github.com/tenon-dev/tenon/internal/kube"
)

type installer struct {
	*kube.Client
	log logr.Logger
}

// Run installs or updates the CRDs and admission policies, and waits until the
// CRDs are served. When all of them are current it only lists. It logs and
// skips the writes that it is forbidden, but a missing CRD is an error.
func Run(ctx context.Context, cfg *rest.Config, log logr.Logger) error {
	client, err := kube.New(cfg)
	if err != nil {
		return err
	}
	in := installer{client, log}
	ctx = kube.WithWarnings(ctx, func(message string) { log.Info("Warning: " + message) })
	if err := in.installPolicies(ctx); err != nil {
		return err
	}
	return in.installCRDs(ctx)
}

func (in installer) installPolicies(ctx context.Context) error {
	policies, err := load("policies/*.yaml")
	if err != nil {
		return err
	}
	for _, want := range policies {
		_, _, err := in.put(ctx, want)
		switch {
		// NotFound means that the cluster does not serve admission policies.
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			in.log.Info("Cannot install an admission policy; unless it is there already, what it guards against is not refused",
				"kind", want.GetKind(), "name", want.GetName(), "error", err.Error())
		case err != nil:
			return errors.Wrapf(err, "cannot install %s %s", want.GetKind(), want.GetName())
		}
	}
	return nil
}

func (in installer) installCRDs(ctx context.Context) error {
	crds, err := CRDs()
	if err != nil {
		return err
	}
	var pending []*unstructured.Unstructured
	for _, want := range crds {
		live, written, err := in.put(ctx, want)
		switch {
		case apierrors.IsForbidden(err) && live != nil:
			in.log.Info("Cannot update a CRD; going on with the one that is installed",
				"name", want.GetName(), "error", err.Error())
		case apierrors.IsForbidden(err):
			return errors.Wrapf(err, "cannot install CRD %s: "+
				"grant this permission, or have an administrator apply Tenon's CRDs (cluster/crds)", want.GetName())
		case err != nil:
			return errors.Wrapf(err, "cannot install CRD %s", want.GetName())
		}
		if written || !established(live) {
			pending = append(pending, want)
		}
	}
	for _, crd := range pending {
		if err := in.waitUntilServed(ctx, crd); err != nil {
			return err
		}
	}
	return nil
}

// CRDs returns Tenon's own CRDs.
func CRDs() ([]*unstructured.Unstructured, error) { return load("crds/*.yaml") }

func load(pattern string) ([]*unstructured.Unstructured, error) {
	names, err := fs.Glob(cluster.Manifests, pattern)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot find manifests %s", pattern)
	}
	objects := make([]*unstructured.Unstructured, len(names))
	for i, name := range names {
		raw, err := cluster.Manifests.ReadFile(name)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read manifest %s", name)
		}
		objects[i] = &unstructured.Unstructured{}
		if err := yaml.Unmarshal(raw, objects[i]); err != nil {
			return nil, errors.Wrapf(err, "cannot parse manifest %s", name)
		}
	}
	return objects, nil
}
