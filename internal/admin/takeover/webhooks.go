package takeover

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

var (
	// coreGroups are those of Crossplane's own kinds. Providers' groups also end
	// in crossplane.io, and their pods go on serving their webhooks.
	coreGroups = []string{
		"apiextensions.crossplane.io", "ops.crossplane.io", "pkg.crossplane.io", "protection.crossplane.io",
		"secrets.crossplane.io",
	}

	// coreConfigurations are the webhook configurations that Crossplane
	// registers, and registers again, each time that it starts.
	coreConfigurations = []string{"crossplane", "crossplane-no-usages"}
)

type webhookRemover struct {
	*kube.Client
	log logr.Logger
}

// RemoveWebhooks removes the admission and conversion webhooks that Crossplane's
// core served, which fail every request now that it is gone. When there are none
// it only lists. It logs and skips what it is forbidden to do.
func RemoveWebhooks(ctx context.Context, cfg *rest.Config, log logr.Logger) error {
	client, err := kube.New(cfg)
	if err != nil {
		return err
	}
	r := webhookRemover{client, log}
	for _, plural := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		resource := admissionv1.SchemeGroupVersion.WithResource(plural)
		for _, name := range coreConfigurations {
			if err := r.attempt(plural+"/"+name, func() error { return r.removeAdmission(ctx, resource, name) }); err != nil {
				return err
			}
		}
	}
	return r.attempt(kube.CRDs.Resource, func() error { return r.removeConversions(ctx) })
}

func (r webhookRemover) attempt(what string, remove func() error) error {
	// Another replica may be doing the same.
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
	err := retry.OnError(retry.DefaultBackoff, raced, remove)
	if apierrors.IsForbidden(err) {
		r.log.Info("Cannot clear Crossplane's webhooks; if there are any, remove them by hand",
			"from", what, "error", err.Error())
		return nil
	}
	return errors.Wrapf(err, "cannot remove Crossplane's webhooks from %s", what)
}

func (r webhookRemover) removeAdmission(ctx context.Context, resource schema.GroupVersionResource, name string) error {
	found, err := r.List(ctx, kube.ByName(resource, name))
	if len(found) == 0 {
		return err
	}
	config, client := found[0], r.Dynamic.Resource(resource)
	all := object.Slice(config.Object, "webhooks")
	others := slices.DeleteFunc(slices.Clone(all), func(item any) bool {
		webhook, _ := item.(map[string]any)
		return inCoreGroup(object.String(webhook, "name"))
	})
	switch len(others) {
	case len(all):
		return nil
	case 0:
		err = client.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(config.GetResourceVersion()))
	default:
		config.Object["webhooks"] = others
		_, err = client.Update(ctx, config, metav1.UpdateOptions{})
	}
	if err == nil {
		r.log.Info("Removed Crossplane's admission webhooks", "kind", config.GetKind(), "name", name)
	}
	return err
}

// removeConversions also covers the kinds that Tenon does not serve, because a kind
// that cannot be listed stalls the garbage collector. They need no conversion, since
// their versions share a schema.
func (r webhookRemover) removeConversions(ctx context.Context) error {
	all, err := r.ListMetadata(ctx, kube.Query{Resource: kube.CRDs})
	if err != nil {
		return err
	}
	crds := r.Dynamic.Resource(kube.CRDs)
	for _, crd := range all {
		if !inCoreGroup(crd.Name) {
			continue
		}
		found, err := r.List(ctx, kube.ByName(kube.CRDs, crd.Name))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(found, convertsByWebhook) {
			continue
		}
		const patch = `{"spec": {"conversion": {"strategy": "None", "webhook": null}}}`
		_, err = crds.Patch(ctx, crd.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		if err != nil {
			return err
		}
		r.log.Info("Removed Crossplane's conversion webhook", "crd", crd.Name)
	}
	return nil
}

func convertsByWebhook(crd *unstructured.Unstructured) bool {
	return object.String(crd.Object, "spec", "conversion", "strategy") == string(extv1.WebhookConverter)
}

// inCoreGroup takes the name of a CRD or of a webhook: a word, then a group.
func inCoreGroup(name string) bool {
	_, group, _ := strings.Cut(name, ".")
	return slices.Contains(coreGroups, group)
}
