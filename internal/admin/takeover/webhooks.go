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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/tenon-dev/tenon/internal/core/object"
)

var (
	// coreGroups are those of Crossplane's own kinds. Providers' groups also end
	// in crossplane.io, and their pods go on serving their webhooks.
	coreGroups = []string{"apiextensions.crossplane.io", "ops.crossplane.io", "pkg.crossplane.io", "protection.crossplane.io", "secrets.crossplane.io"}

	// coreConfigurations are the webhook configurations that Crossplane
	// registers, and registers again, each time that it starts.
	coreConfigurations = []string{"crossplane", "crossplane-no-usages"}

	crdResource = extv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
)

type sweeper struct {
	client   dynamic.Interface
	metadata metadata.Interface
	log      logr.Logger
}

// RemoveWebhooks removes the admission and conversion webhooks that Crossplane's
// core served, which fail every request now that it is gone. When there are none
// it only lists. What it is forbidden to do it logs and skips.
func RemoveWebhooks(ctx context.Context, cfg *rest.Config, log logr.Logger) (err error) {
	s := sweeper{log: log}
	if s.client, err = dynamic.NewForConfig(cfg); err != nil {
		return errors.Wrap(err, "cannot create a client")
	}
	if s.metadata, err = metadata.NewForConfig(cfg); err != nil {
		return errors.Wrap(err, "cannot create a metadata client")
	}
	for _, plural := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		client := s.client.Resource(admissionv1.SchemeGroupVersion.WithResource(plural))
		for _, name := range coreConfigurations {
			if err := s.attempt(plural+"/"+name, func() error { return s.removeAdmission(ctx, client, name) }); err != nil {
				return err
			}
		}
	}
	return s.attempt(crdResource.Resource, func() error { return s.removeConversions(ctx) })
}

func (s sweeper) attempt(what string, remove func() error) error {
	// Another replica may be doing the same.
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
	err := retry.OnError(retry.DefaultBackoff, raced, remove)
	if apierrors.IsForbidden(err) {
		s.log.Info("Cannot clear Crossplane's webhooks; if there are any, remove them by hand", "from", what, "error", err.Error())
		return nil
	}
	return errors.Wrapf(err, "cannot remove Crossplane's webhooks from %s", what)
}

func (s sweeper) removeAdmission(ctx context.Context, client dynamic.ResourceInterface, name string) error {
	list, err := client.List(ctx, byName(name))
	if err != nil || len(list.Items) == 0 {
		return err
	}
	config := &list.Items[0]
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
		s.log.Info("Removed Crossplane's admission webhooks", "kind", config.GetKind(), "name", name)
	}
	return err
}

// removeConversions also covers the kinds that Tenon does not serve: one that
// cannot be listed stalls the garbage collector. Their versions share a schema.
func (s sweeper) removeConversions(ctx context.Context) error {
	all, err := s.metadata.Resource(crdResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	client := s.client.Resource(crdResource)
	for _, crd := range all.Items {
		if !inCoreGroup(crd.Name) {
			continue
		}
		list, err := client.List(ctx, byName(crd.Name))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(list.Items, convertsByWebhook) {
			continue
		}
		const patch = `{"spec": {"conversion": {"strategy": "None", "webhook": null}}}`
		if _, err := client.Patch(ctx, crd.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
			return err
		}
		s.log.Info("Removed Crossplane's conversion webhook", "crd", crd.Name)
	}
	return nil
}

func convertsByWebhook(crd unstructured.Unstructured) bool {
	return object.String(crd.Object, "spec", "conversion", "strategy") == string(extv1.WebhookConverter)
}

// inCoreGroup takes the name of a CRD or of a webhook: a word, then a group.
func inCoreGroup(name string) bool {
	_, group, _ := strings.Cut(name, ".")
	return slices.Contains(coreGroups, group)
}
