package cli

import (
	"context"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/admin/chart"
	"github.com/tenon-dev/tenon/internal/controller/roles"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// keepRoles gives users the roles that they would have under the chart, until
// ctx ends. The local engine needs none: it runs as the administrator.
func keepRoles(ctx context.Context, cfg *rest.Config, log logr.Logger) error {
	objects, err := chart.Render(chart.DefaultNamespace, map[string]any{"crds": map[string]any{"install": false}})
	if err != nil {
		return err
	}
	var docs []manifest.Document
	for _, o := range objects {
		if o.GetKind() == "ClusterRole" && strings.HasPrefix(o.GetName(), "tenon:users:") {
			docs = append(docs, manifest.Document{Object: o})
		}
	}
	client, err := apply.NewClient(cfg, apply.Options{})
	if err == nil {
		_, err = client.Apply(ctx, docs)
	}
	if err != nil {
		return errors.Wrap(err, "cannot install the users' roles")
	}
	return roles.Run(ctx, cfg, roles.Options{Logger: log})
}
