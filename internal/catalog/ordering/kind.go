package ordering

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/kube"
)

func fixedKind(gv schema.GroupVersion, name, plural string, namespaced bool) kube.Kind {
	return kube.Kind{Name: name, Resource: gv.WithResource(plural), Namespaced: namespaced}
}

var (
	brokerKind       = fixedKind(catalog.GroupVersion, "Broker", "brokers", false)
	serviceClassKind = fixedKind(catalog.GroupVersion, "ServiceClass", "serviceclasses", false)
	servicePlanKind  = fixedKind(catalog.GroupVersion, "ServicePlan", "serviceplans", false)
	instanceKind     = fixedKind(catalog.GroupVersion, "Instance", "instances", true)
	bindingKind      = fixedKind(catalog.GroupVersion, "Binding", "bindings", true)
	policyKind       = fixedKind(tenon.GroupVersion, "ClaimPolicy", "claimpolicies", false)
	xrdKind          = fixedKind(v1.GroupVersion, "CompositeResourceDefinition", "compositeresourcedefinitions", false)
	compositionKind  = fixedKind(v1.GroupVersion, "Composition", "compositions", false)
	namespaceKind    = fixedKind(corev1.SchemeGroupVersion, "Namespace", "namespaces", false)
	secretKind       = fixedKind(corev1.SchemeGroupVersion, "Secret", "secrets", true)
)

func isInstance(k kube.Kind) bool { return k.Resource == instanceKind.Resource }

// qualified returns a kind's name as kubectl prints it, in lower case and with its group.
func qualified(k kube.Kind) string {
	return schema.GroupKind{Group: k.Resource.Group, Kind: strings.ToLower(k.Name)}.String()
}

// answersTo reports whether word is one of the names that kubectl takes for a kind.
func answersTo(k kube.Kind, word string) bool {
	name, group, hasGroup := strings.Cut(strings.ToLower(word), ".")
	return (!hasGroup || group == k.Resource.Group) &&
		(name == strings.ToLower(k.Name) || name == k.Resource.Resource || slices.Contains(k.ShortNames, name))
}

// composes reports whether a kind is a claim, or a namespaced composite, which needs no claim.
func composes(k kube.Kind) bool { return k.Namespaced && (k.IsClaim() || k.IsComposite()) }

// composedKinds returns the kinds that XRDs define for a namespace, at their preferred versions.
func (c *Client) composedKinds(ctx context.Context) (_ []kube.Kind, err error) {
	if c.kinds, err = c.kube.Kinds(ctx); err != nil {
		return nil, err
	}
	for gv, cause := range c.kinds.Unavailable {
		c.skip("the kinds of "+gv.String(), cause)
	}
	return matching(c.kinds.Preferred, composes), nil
}

// classKind returns the kind of class that goes with a claim or composite.
func (c *Client) classKind(group, of string) (kube.Kind, bool) {
	k, ok := c.kinds.Find(schema.GroupVersionKind{Group: group, Kind: of + "Class"})
	return k, ok && k.IsClass()
}

// findOrdered returns the Instance or claim that NAME or KIND/NAME means.
func (c *Client) findOrdered(ctx context.Context, target string) (Object, error) {
	kinds, err := c.composedKinds(ctx)
	if err != nil {
		return Object{}, err
	}
	kinds = slices.Insert(kinds, 0, instanceKind)
	word, name, hasKind := strings.Cut(target, "/")
	if !hasKind {
		name = word
	} else if kinds = matching(kinds, func(k kube.Kind) bool { return answersTo(k, word) }); len(kinds) == 0 {
		return Object{}, errors.Errorf("%q is neither instance nor a kind of claim: see tenon catalog list", word)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Object{}, errors.Errorf("%q is not NAME or KIND/NAME", target)
	}

	var found []Object
	for _, k := range kinds {
		stored, err := c.resource(k).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil:
			found = append(found, Object{stored, k})
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err) && !hasKind:
			c.skip(k.Resource.GroupResource().String(), err)
		default:
			// Skipping this kind could pick another kind's object of the same name by mistake.
			return Object{}, errors.Wrapf(err, "cannot read %s/%s", qualified(k), name)
		}
	}
	switch len(found) {
	case 0:
		return Object{}, errors.Errorf("namespace %s has no Instance or claim %q", c.namespace, target)
	case 1:
		return found[0], nil
	}
	return Object{}, errors.Errorf("%q names several objects: use one of %s", target, joined(found, Object.String))
}

// Names returns the names of the namespace's Instances and claims.
func (c *Client) Names(ctx context.Context) ([]string, error) {
	kinds, err := c.composedKinds(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, k := range slices.Insert(kinds, 0, instanceKind) {
		items, _ := listOrSkip[unstructured.Unstructured](ctx, c, k)
		for _, item := range items {
			names = append(names, item.GetName())
		}
	}
	return names, nil
}
