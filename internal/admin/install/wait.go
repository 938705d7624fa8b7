package install

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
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
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	plural, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "plural")
	first, _ := versionsOf(crd)[0].(map[string]any)
	version, _ := first["name"].(string)

	var served metav1.APIResourceList
	err := in.discovery.Get().AbsPath("/apis", group, version).Do(ctx).Into(&served)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == plural }), err
}
