// Package install puts Tenon's own CRDs and admission policies in a cluster.
package install

import (
	"context"
	"io/fs"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/cluster"
)

type installer struct {
	client    dynamic.Interface
	discovery rest.Interface
	log       logr.Logger
}

// Run installs or updates the CRDs and admission policies, and waits until the
// CRDs are served. When all of them are current it only lists. What it is
// forbidden to write it logs and skips, unless a CRD is missing.
func Run(ctx context.Context, cfg *rest.Config, log logr.Logger) error {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1 // The default limit would only slow the start.
	client, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot create a client")
	}
	d, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot create a discovery client")
	}
	in := installer{client: client, discovery: d.RESTClient(), log: log}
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
		// NotFound is a cluster that does not serve admission policies.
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
			in.log.Info("Cannot update a CRD; going on with the one that is installed", "name", want.GetName(), "error", err.Error())
		case apierrors.IsForbidden(err):
			return errors.Wrapf(err, "cannot install CRD %s: grant this permission, or have an administrator apply Tenon's CRDs (cluster/crds)", want.GetName())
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

// CRDs returns Tenon's own.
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
