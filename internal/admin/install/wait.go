package install

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	pollInterval = 50 * time.Millisecond
	serveTimeout = time.Minute
)

// waitUntilServed waits for the CRD to be established and to show in
// discovery, which follows later and is where clients look a kind up.
func (in installer) waitUntilServed(ctx context.Context, crd *unstructured.Unstructured) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, serveTimeout, true, func(ctx context.Context) (bool, error) {
		live, err := in.find(ctx, crd)
		if err != nil || !established(live) {
			return false, err
		}
		return in.discoverable(ctx, crd)
	})
	return errors.Wrapf(err, "CRD %s is not served; its conditions say why", crd.GetName())
}

func established(crd *unstructured.Unstructured) bool {
	return crd != nil && object.ConditionsOf(crd.Object).Get("Established").Status == object.True
}

func (in installer) discoverable(ctx context.Context, crd *unstructured.Unstructured) (bool, error) {
	_, err := in.ServedKind(ctx, schema.GroupVersionKind{
		Group:   object.String(crd.Object, "spec", "group"),
		Version: versionName(versionsOf(crd)[0]),
		Kind:    object.String(crd.Object, "spec", "names", "kind"),
	})
	if errors.As(err, new(*kube.NotServedError)) {
		return false, nil
	}
	return true, err
}
