package function

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// defaultConfig is the runtime config that need not exist.
const defaultConfig = "default"

// runtimeConfig is the spec of a DeploymentRuntimeConfig.
type runtimeConfig struct {
	Deployment struct {
		Metadata metav1.ObjectMeta     `json:"metadata"`
		Spec     appsv1.DeploymentSpec `json:"spec"`
	} `json:"deploymentTemplate"`
	Service template  `json:"serviceTemplate"`
	Account *template `json:"serviceAccountTemplate"`
}

type template struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
}

// runtimeConfig returns the Function's config, and a remark on the settings that
// are ignored.
func (p *pass) runtimeConfig(ctx context.Context, fn *pkgv1.Function) (config runtimeConfig, remark string, err error) {
	name := defaultConfig
	if ref := fn.Spec.RuntimeConfigRef; ref != nil {
		name = ref.Name
	}
	if fn.Spec.ControllerConfigRef != nil {
		remark = "spec.controllerConfigRef is ignored: move its settings to a DeploymentRuntimeConfig. "
	}
	store, err := p.optional(ctx, runtimeConfigs)
	if err != nil {
		return config, "", err
	}
	if store == nil {
		if name != defaultConfig {
			remark += fmt.Sprintf("spec.runtimeConfigRef %q is ignored, as the cluster has no kind DeploymentRuntimeConfig: "+
				"install Crossplane's CRD for it", name)
		}
		return config, strings.TrimSpace(remark), nil
	}
	var obj struct {
		Spec runtimeConfig `json:"spec"`
	}
	exists, err := place{store, object.Ref{Kind: runtimeConfigs.gvk.Kind, Name: name}}.read(&obj)
	if !exists && name != defaultConfig {
		err = mistakef("spec.runtimeConfigRef names DeploymentRuntimeConfig %q, which does not exist: "+
			"create it, or name another", name)
	}
	return obj.Spec, strings.TrimSpace(remark), err
}

// imageOf keeps Crossplane's rewrite of a package, to a mirror for one. It
// refuses a short name, which a node would look up in another registry than
// Crossplane did.
func imageOf(fn *pkgv1.Function) (string, error) {
	image := fn.Spec.Package
	if fn.Status.CurrentIdentifier == image && fn.Status.ResolvedPackage != "" {
		image = fn.Status.ResolvedPackage
	}
	if registry, _, ok := strings.Cut(image, "/"); !ok || registry != "localhost" && !strings.ContainsAny(registry, ".:") {
		return "", mistakef("spec.package %q names no registry: write it as registry/repository:tag", image)
	}
	return image, nil
}
