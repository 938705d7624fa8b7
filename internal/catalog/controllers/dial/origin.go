package dial

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// An Origin tells a broker where a request comes from.
type Origin struct {
	Context      osb.Context
	NamespaceUID string
}

// Origin describes a namespace. A cluster is known by the UID of kube-system.
func (d *Dialer) Origin(ctx context.Context, namespace string) (Origin, error) {
	var system, own corev1.Namespace
	if err := d.server.Get(ctx, types.NamespacedName{Name: metav1.NamespaceSystem}, &system); err != nil {
		return Origin{}, errors.Wrap(err, "cannot read the cluster's ID")
	}
	if err := d.server.Get(ctx, types.NamespacedName{Name: namespace}, &own); err != nil {
		return Origin{}, errors.Wrap(err, "cannot read the namespace's ID")
	}
	return Origin{
		Context:      osb.Context{Platform: osb.PlatformKubernetes, Namespace: namespace, ClusterID: string(system.UID)},
		NamespaceUID: string(own.UID),
	}, nil
}
