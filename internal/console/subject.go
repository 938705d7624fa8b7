package console

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	argoTracking = "argocd.argoproj.io/tracking-id"
	// discoveryAge is how long a new kind may take to get its pages.
	discoveryAge = 2 * time.Second
)

// A subject is the claim, namespaced composite or Instance that a page is about.
type subject struct {
	object.Ref
	kind kube.Kind
	live *unstructured.Unstructured
}

// subjectFor reads the object in the request's path, if the user may also use the verb on it.
func (s *Server) subjectFor(r *request, verb string) (subject, error) {
	kind, err := s.kindOf(r)
	if err != nil {
		return subject{}, err
	}
	c := subject{Ref: kind.Ref(r.Namespace, r.PathValue("name")), kind: kind}
	if len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
		return c, refuse(http.StatusNotFound, "No object can have the name %q.", c.Name)
	}
	if c.live, err = s.kube.Resource(kind, c.Namespace).Get(r.Context(), c.Name, metav1.GetOptions{}); err != nil {
		return c, errors.Wrapf(err, "cannot read %s", c.Ref)
	}
	if verb != "get" && !s.may(r.Context(), c.to(verb)) {
		return c, refuse(http.StatusForbidden, "You may not %s %s.", verb, c.Ref)
	}
	return c, nil
}

// kindOf finds a kind that has a page, from the request's path.
func (s *Server) kindOf(r *request) (kube.Kind, error) {
	gvk := schema.GroupVersionKind{Group: r.PathValue("group"), Kind: r.PathValue("kind")}
	kinds, err := s.kube.KindsWithin(r.Context(), discoveryAge)
	if err != nil {
		return kube.Kind{}, err
	}
	kind, served := kinds.Find(gvk)
	if !served || !kind.Namespaced || !kind.Role().Composes() && kind.Role() != kube.RoleInstance {
		return kind, refuse(http.StatusNotFound, "The cluster has no kind of claim %s.", gvk.GroupKind())
	}
	return kind, nil
}

func (c subject) to(verb string) permission { return to(verb, c.kind.Resource, c.Namespace, c.Name) }

// target names the object for the package ordering.
func (c subject) target() string {
	return strings.ToLower(c.GVK().GroupKind().String()) + "/" + c.Name
}

func (c subject) planName() string {
	return cmp.Or(object.String(c.live.Object, "spec", "planName"), object.String(c.live.Object, "status", "planName"))
}

// Path is that of the object's page.
func (c subject) Path() string { return claimPath(c.APIVersion, c.Kind, c.Namespace, c.Name) }

// IsInstance reports whether the object was ordered from a broker.
func (c subject) IsInstance() bool { return c.kind.Role() == kube.RoleInstance }

// Manager names what applies the object, and so would undo a change that is made here, or is empty.
func (c subject) Manager() string {
	switch obj := c.live.Object; {
	case object.Annotation(obj, argoTracking) != "":
		return "Argo CD"
	case object.Label(obj, "kustomize.toolkit.fluxcd.io/name") != "":
		return "Flux"
	case object.Annotation(obj, "meta.helm.sh/release-name") != "":
		return "Helm"
	}
	if owner := metav1.GetControllerOf(c.live); owner != nil {
		return owner.Kind + " " + owner.Name
	}
	return ""
}

// manifest returns the object with a spec, as it belongs in a file. It lacks what ties it to this cluster.
func (c subject) manifest(spec map[string]any) map[string]any {
	obj := &unstructured.Unstructured{Object: map[string]any{}}
	spec = object.Without(spec, object.FieldResourceRef)
	machinery := spec
	if c.kind.IsComposite() && spec["crossplane"] != nil {
		machinery = object.Without(object.Map(spec, "crossplane"), "resourceRefs")
		spec["crossplane"] = machinery
	}
	if machinery["compositionUpdatePolicy"] != "Manual" {
		delete(machinery, "compositionRevisionRef")
	}
	obj.Object["spec"] = spec
	obj.SetGroupVersionKind(c.GVK())
	obj.SetNamespace(c.Namespace)
	obj.SetName(c.Name)
	authored := object.WithoutAnnotations(object.WithoutBookkeeping(c.live.Object),
		corev1.LastAppliedConfigAnnotation, catalog.AnnotationOrderedBy, argoTracking)
	for _, group := range []string{object.InLabels, object.InAnnotations} {
		if values := object.Without(object.Map(authored, "metadata", group), object.LabelComposite); len(values) > 0 {
			object.Set(obj.Object, values, "metadata", group)
		}
	}
	return obj.Object
}
