package controlplane

import (
	"context"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
)

// crdsPerPage bounds the schemas that are held at a time.
const crdsPerPage = 50

// newEstablisher finishes the installation of the CRDs that an earlier server left
// between NamesAccepted and Established. The API server queues a CRD for that step
// only when it sees an update of it, and takes those that it finds at its start for
// additions. So each gets an update, and the server does the rest.
func newEstablisher(ctx context.Context, cfg *rest.Config) (func(), error) {
	client, err := extclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	crds := client.ApiextensionsV1().CustomResourceDefinitions()
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object,
		error) {
		return crds.List(ctx, o)
	})
	pages.PageSize, pages.PageBufferSize = crdsPerPage, 1

	resume := func(o runtime.Object) error {
		crd, _ := o.(*extv1.CustomResourceDefinition)
		if !apihelpers.IsCRDConditionTrue(crd, extv1.NamesAccepted) || apihelpers.IsCRDConditionTrue(crd, extv1.Established) {
			return nil
		}
		// A write that changes nothing is no update, so the message has the time.
		apihelpers.SetCRDCondition(crd, extv1.CustomResourceDefinitionCondition{
			Type: extv1.Established, Status: extv1.ConditionFalse, Reason: "Installing",
			Message: "resumed after a restart at " + time.Now().UTC().Format(time.RFC3339Nano),
		})
		_, err := crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
		return err
	}
	return func() {
		// The only error is that the control plane stops.
		_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (done bool, _ error) {
			err := pages.EachListItem(ctx, metav1.ListOptions{}, resume)
			if err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "Cannot resume the installation of CRDs")
			}
			return err == nil, nil
		})
	}, nil
}
