package binding

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/credentials"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// syncService keeps the Service and its EndpointSlice. The address comes from the broker's
// response, never from the transforms, which would let a tenant point the Service anywhere.
func (p *pass) syncService(ctx context.Context, result osb.Binding) error {
	name := p.binding.ServiceName()
	address, found := credentials.AddressOf(result)
	var services, endpoints []string
	if found {
		services = []string{name}
	}
	if len(address.IPs) > 0 {
		endpoints = []string{name + "-binding"}
	}
	if err := p.prune(ctx, sliceGVK, endpoints...); err != nil {
		return err
	}
	if err := p.prune(ctx, serviceGVK, services...); err != nil {
		return err
	}
	p.status.ServiceName = ""
	if !found {
		p.service = status.Waitingf(v1alpha1.ReasonNoAddress, "the broker gave no address that a Service can point at")
		return nil
	}
	if len(validation.IsDNS1035Label(name)) > 0 {
		return status.Waitingf(v1alpha1.ReasonErrorCreatingService, "a Service cannot be named %s: set spec.serviceName",
			name)
	}
	if err := p.putService(ctx, name, address); err != nil {
		return err
	}
	for _, slice := range endpoints {
		if err := p.putSlice(ctx, slice, name, address); err != nil {
			return err
		}
	}
	p.status.ServiceName = name
	p.service = status.Outcome{Reason: v1alpha1.ReasonServiceCreated}
	return nil
}

func (p *pass) putService(ctx context.Context, name string, a credentials.Address) error {
	slot, err := p.slotFor(serviceGVK, name, "name another in spec.serviceName, or delete it")
	if err != nil {
		return err
	}
	// A cluster IP needs ports, and the cluster may not support IPv6. A headless Service needs
	// neither: its name resolves to the addresses themselves.
	headless := len(a.IPs) > 0 && (len(a.Ports) == 0 || a.IPs[0].Is6())
	if slot.stored != nil &&
		headless != (object.String(slot.stored.Decode().Object, "spec", "clusterIP") == corev1.ClusterIPNone) {
		if err := slot.store.Delete(ctx, slot.stored, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot replace Service %s", name)
		}
		slot.stored = nil
	}
	return p.put(ctx, slot, func(service map[string]any) {
		object.Set(service, string(corev1.ServiceTypeClusterIP), "spec", "type")
		spec := object.Map(service, "spec")
		delete(spec, "selector")
		delete(spec, "externalName")
		setPorts(spec, a, "port", "targetPort")
		if a.Name != "" {
			spec["type"], spec["externalName"] = string(corev1.ServiceTypeExternalName), a.Name
		}
		if headless {
			spec["clusterIP"] = corev1.ClusterIPNone
		}
	})
}

func (p *pass) putSlice(ctx context.Context, name, service string, a credentials.Address) error {
	slot, err := p.slotFor(sliceGVK, name, "name another Service in spec.serviceName, or delete it")
	if err != nil {
		return err
	}
	family := string(discoveryv1.AddressTypeIPv4)
	if a.IPs[0].Is6() {
		family = string(discoveryv1.AddressTypeIPv6)
	}
	if slot.stored != nil && object.String(slot.stored.Decode().Object, "addressType") != family {
		if err := slot.store.Delete(ctx, slot.stored, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot replace EndpointSlice %s", name)
		}
		slot.stored = nil
	}
	return p.put(ctx, slot, func(slice map[string]any) {
		object.Set(slice, service, "metadata", "labels", discoveryv1.LabelServiceName)
		object.Set(slice, v1alpha1.GroupVersion.Group, "metadata", "labels", discoveryv1.LabelManagedBy)
		endpoints := make([]any, len(a.IPs))
		for i, ip := range a.IPs {
			endpoints[i] = map[string]any{"addresses": []any{ip.String()}, "conditions": map[string]any{"ready": true}}
		}
		slice["addressType"], slice["endpoints"] = family, endpoints
		setPorts(slice, a, "port")
	})
}

// setPorts lists the ports, with each number under the given fields.
func setPorts(parent map[string]any, a credentials.Address, fields ...string) {
	ports := make([]any, len(a.Ports))
	for i, port := range a.Ports {
		entry := map[string]any{"name": port.Name(), "protocol": string(port.Protocol)}
		for _, field := range fields {
			entry[field] = port.Number
		}
		ports[i] = entry
	}
	// The server may store no ports as null or as an empty list. Replacing either would be a needless write.
	if len(ports) > 0 || len(object.Slice(parent, "ports")) > 0 {
		parent["ports"] = ports
	}
}
