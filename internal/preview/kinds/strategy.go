package kinds

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	kjson "sigs.k8s.io/json"

	// These register the defaults and conversions of the groups in strategies with legacyscheme.
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"

	"github.com/tenon-dev/tenon/internal/core/quantity"
)

// strategies returns the server's rules for the built-in kinds that are commonly
// composed, by apiVersion and kind.
func strategies() map[string]rest.RESTCreateStrategy {
	return map[string]rest.RESTCreateStrategy{
		"v1 ConfigMap":             configmap.Strategy,
		"v1 LimitRange":            limitrange.Strategy,
		"v1 Namespace":             namespace.Strategy,
		"v1 PersistentVolumeClaim": persistentvolumeclaim.Strategy,
		"v1 Pod":                   pod.Strategy,
		"v1 ResourceQuota":         resourcequota.Strategy,
		"v1 Secret":                secret.Strategy,
		"v1 Service":               service.Strategy,
		"v1 ServiceAccount":        serviceaccount.Strategy,
		"apiextensions.k8s.io/v1 CustomResourceDefinition": customresourcedefinition.NewStrategy(apiserver.Scheme),
		"apps/v1 DaemonSet":                               daemonset.Strategy,
		"apps/v1 Deployment":                              deployment.Strategy,
		"apps/v1 StatefulSet":                             statefulset.Strategy,
		"autoscaling/v2 HorizontalPodAutoscaler":          horizontalpodautoscaler.Strategy,
		"batch/v1 CronJob":                                cronjob.Strategy,
		"batch/v1 Job":                                    job.Strategy,
		"networking.k8s.io/v1 Ingress":                    ingress.Strategy,
		"networking.k8s.io/v1 NetworkPolicy":              networkpolicy.Strategy,
		"policy/v1 PodDisruptionBudget":                   poddisruptionbudget.Strategy,
		"rbac.authorization.k8s.io/v1 ClusterRole":        clusterrole.Strategy,
		"rbac.authorization.k8s.io/v1 ClusterRoleBinding": clusterrolebinding.Strategy,
		"rbac.authorization.k8s.io/v1 Role":               role.Strategy,
		"rbac.authorization.k8s.io/v1 RoleBinding":        rolebinding.Strategy,
	}
}

func (k *Kind) builtinCheck() check {
	validator := validation.NewSchemaValidatorFromOpenAPI(k.Schema.ToKubeOpenAPI())
	strategy := strategies()[k.GVK.GroupVersion().String()+" "+k.GVK.Kind]
	return func(u *unstructured.Unstructured) field.ErrorList {
		if errs := validation.ValidateCustomResource(nil, u.Object, validator); len(errs) > 0 {
			return errs
		}
		if errs := quantity.CheckObject(u.Object); len(errs) > 0 {
			return errs
		}
		// A Job's selector is made from its UID.
		u.SetUID("00000000-0000-0000-0000-000000000000")
		object, errs, err := decodeBuiltin(k.GVK, u.Object)
		if err != nil {
			return undecodable(k.GVK, u.Object, nil, func(root any) any { return root })
		}
		if strategy != nil {
			errs = append(errs, create(strategy, object, u)...)
		}
		return errs
	}
}

// decodeBuiltin also finds unknown fields where the schema stops, at recursion.
func decodeBuiltin(
	gvk kschema.GroupVersionKind, value any,
) (object runtime.Object, unknown field.ErrorList, err error) {
	raw, err := json.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	if object, err = newBuiltin(gvk); err != nil {
		return nil, nil, err
	}
	strict, err := kjson.UnmarshalStrict(raw, object)
	for _, e := range strict {
		if located := kjson.FieldError(nil); errors.As(e, &located) {
			unknown = append(unknown, unknownFieldError(located.FieldPath()))
		}
	}
	return object, unknown, err
}

// undecodable finds the values, such as quantities and base64, that the decoder
// refuses without saying where. It tries each branch alone, put in its place by wrap.
func undecodable(gvk kschema.GroupVersionKind, value any, path *field.Path, wrap func(any) any) field.ErrorList {
	_, _, err := decodeBuiltin(gvk, wrap(value))
	if err == nil {
		return nil
	}
	var errs field.ErrorList
	switch v := value.(type) {
	case map[string]any:
		if _, _, err := decodeBuiltin(gvk, wrap(map[string]any{})); err != nil {
			break
		}
		for key, child := range v {
			errs = append(errs, undecodable(gvk, child, path.Child(key),
				func(x any) any { return wrap(map[string]any{key: x}) })...)
		}
	case []any:
		if _, _, err := decodeBuiltin(gvk, wrap([]any{})); err != nil {
			break
		}
		for i, child := range v {
			errs = append(errs, undecodable(gvk, child, path.Index(i), func(x any) any { return wrap([]any{x}) })...)
		}
	}
	if len(errs) > 0 {
		return errs
	}
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
}

// create defaults and validates an object as the server's storage would.
func create(strategy rest.RESTCreateStrategy, object runtime.Object, u *unstructured.Unstructured) field.ErrorList {
	gvk, scheme := u.GroupVersionKind(), legacyscheme.Scheme
	if gvk.GroupKind() == CRDKind {
		scheme = apiserver.Scheme
	}
	scheme.Default(object)
	internal, err := scheme.ConvertToVersion(object, runtime.InternalGroupVersioner)
	if err != nil {
		return field.ErrorList{field.InternalError(field.NewPath("kind"), err)}
	}
	if s, ok := internal.(*core.Service); ok {
		allocate(s)
	}
	ctx := request.WithRequestInfo(request.WithNamespace(context.Background(), u.GetNamespace()), &request.RequestInfo{
		IsResourceRequest: true, Verb: "create", APIGroup: gvk.Group, APIVersion: gvk.Version,
	})
	strategy.PrepareForCreate(ctx, internal)
	return slices.DeleteFunc(rest.ValidateCreate(ctx, internal, strategy), func(e *field.Error) bool {
		// Whether containers may be privileged is each cluster's own choice.
		return strings.HasSuffix(e.Field, ".privileged") && e.Type == field.ErrorTypeForbidden
	})
}

// allocate fills in what the server does before it validates a Service.
func allocate(s *core.Service) {
	if s.Spec.ClusterIP != "" && len(s.Spec.ClusterIPs) == 0 {
		s.Spec.ClusterIPs = []string{s.Spec.ClusterIP}
	}
	if s.Spec.Type == core.ServiceTypeLoadBalancer &&
		s.Spec.ExternalTrafficPolicy == core.ServiceExternalTrafficPolicyLocal && s.Spec.HealthCheckNodePort == 0 {
		s.Spec.HealthCheckNodePort = 30000
	}
}
