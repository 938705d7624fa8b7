package ordering

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A survey holds the cluster-scoped objects that add detail to the list of kinds. A tenant may be
// allowed to read none of them.
type survey struct {
	*Client
	xrds             []*v1.CompositeResourceDefinition
	compositions     []*v1.Composition
	compositionsRead bool
	policies         []*tenon.ClaimPolicy
	// labels are the namespace's, and nil if they could not be read.
	labels labels.Set
}

// composedServices returns the kinds that XRDs define for a namespace.
func (c *Client) composedServices(ctx context.Context) ([]Service, error) {
	kinds, err := c.composedKinds(ctx)
	if len(kinds) == 0 {
		return nil, err
	}
	s := &survey{Client: c}
	s.xrds, _ = listOrSkip[v1.CompositeResourceDefinition](ctx, c, xrdKind)
	s.compositions, s.compositionsRead = listOrSkip[v1.Composition](ctx, c, compositionKind)
	s.policies, _ = listOrSkip[tenon.ClaimPolicy](ctx, c, policyKind)
	if namespace, err := c.resource(namespaceKind).Get(ctx, c.namespace, metav1.GetOptions{}); err != nil {
		c.skip("namespace "+c.namespace, err)
	} else {
		s.labels = labels.Merge(namespace.GetLabels(), nil)
	}

	var services []Service
	for _, k := range kinds {
		if service, ok := s.service(ctx, k); ok {
			services = append(services, service)
		}
	}
	return services, nil
}

// service describes a kind as a Service, and reports whether it can be ordered.
func (s *survey) service(ctx context.Context, k kube.Kind) (Service, bool) {
	xrd := s.definitionOf(k)
	if s.denied(k) || xrd != nil && xrd.DeletionTimestamp != nil {
		return Service{}, false
	}
	service := Service{
		Name: strings.ToLower(k.Name), APIVersion: k.Resource.GroupVersion().String(), Kind: k.Name, Plans: []Plan{}, kind: k,
	}
	service.Description, service.Schema = s.schemaOf(ctx, k)
	if xrd != nil {
		service.Description = cmp.Or(offering.Description(xrd), service.Description)
	}

	if classKind, ok := s.classKind(k.Resource.Group, k.Name); ok {
		if s.addClasses(ctx, &service, classKind); service.hasClasses {
			return service, len(service.Plans) > 0 || service.plansUnread
		}
	}
	if service.plansUnread = xrd == nil || !s.compositionsRead; !service.plansUnread {
		s.addCompositions(ctx, &service, xrd)
	}
	return service, len(service.Plans) > 0 || service.plansUnread
}

func (s *survey) definitionOf(k kube.Kind) *v1.CompositeResourceDefinition {
	for _, xrd := range s.xrds {
		if gk := k.GVK().GroupKind(); xrd.ClaimGVK().GroupKind() == gk || xrd.CompositeGVK().GroupKind() == gk {
			return xrd
		}
	}
	return nil
}

func (s *survey) denied(k kube.Kind) bool {
	return slices.ContainsFunc(s.policies, func(source *tenon.ClaimPolicy) bool {
		if !source.Spec.Deny {
			return false
		}
		p := policy.Compile(source)
		return p.ListsKind(k.GVK().GroupKind()) && (p.SelectsAll() || s.labels != nil && p.Selects(s.labels))
	})
}

// addClasses lists the namespace's claim classes as plans. Their status describes their composite
// classes, so those need not be read.
func (s *survey) addClasses(ctx context.Context, service *Service, k kube.Kind) {
	items, read := listOrSkip[unstructured.Unstructured](ctx, s.Client, k)
	service.hasClasses, service.plansUnread = len(items) > 0 || !read, !read
	classes := map[string]*class.Claim{}
	for _, item := range items {
		c := class.ClaimFrom(item.Object)
		if c.Deleting {
			continue
		}
		classes[c.Name] = c
		if object.ConditionsOf(item.Object).Get(object.TypeReady).Status != object.False {
			service.Plans = append(service.Plans,
				Plan{Name: c.Name, Description: object.String(item.Object, "status", "description")})
		}
	}
	for i, p := range service.Plans {
		service.Plans[i].Default = isDefault(classes[p.Name], classes)
	}
}

// isDefault reports whether a class is a default, with a greater weight than every other default.
func isDefault(c *class.Claim, all map[string]*class.Claim) bool {
	for _, other := range all {
		if other != c && other.IsDefault() && other.Weight >= c.Weight {
			return false
		}
	}
	return c.IsDefault()
}

func (s *survey) addCompositions(ctx context.Context, service *Service, xrd *v1.CompositeResourceDefinition) {
	classes := &class.Set{XRD: xrd, NamespaceLabels: s.labels, Composites: map[string]*class.Composite{}}
	if k, ok := s.classKind(xrd.Spec.Group, xrd.Spec.Names.Kind); ok && s.labels != nil {
		items, _ := listOrSkip[unstructured.Unstructured](ctx, s.Client, k)
		for _, item := range items {
			classes.Composites[item.GetName()] = class.CompositeFrom(item.Object)
		}
	}
	// Where the XRD does not say, the engine takes the first by name.
	chosen := cmp.Or(xrd.Spec.EnforcedCompositionRef, xrd.Spec.DefaultCompositionRef)
	for _, c := range matching(s.compositions, func(c *v1.Composition) bool { return offering.Serves(xrd, c) }) {
		chosen = cmp.Or(chosen, &v1.CompositionReference{Name: c.Name})
		if classes.CheckReserved(c.Name) == nil {
			service.Plans = append(service.Plans,
				Plan{Name: c.Name, Description: offering.Description(c), Default: c.Name == chosen.Name})
		}
	}
}

// apiSchemas are those of one API version, by kind.
type apiSchemas map[string]*extv1.JSONSchemaProps

// schemaOf returns a kind's description, and the schema of its parameters. It reads them from the
// server's OpenAPI documents, which every user may read, unlike XRDs.
func (c *Client) schemaOf(ctx context.Context, k kube.Kind) (description string, parameters map[string]any) {
	gv := k.Resource.GroupVersion()
	if _, tried := c.schemas[gv]; !tried {
		schemas, err := c.readSchemas(ctx, gv)
		if c.schemas[gv] = schemas; err != nil {
			c.skip("the schemas of "+gv.String(), err)
		}
	}
	root := c.schemas[gv][k.Name]
	if root == nil {
		return "", nil
	}
	spec := root.Properties["spec"]
	return root.Description, offering.CreateSchema(&spec)
}

func (c *Client) readSchemas(ctx context.Context, gv schema.GroupVersion) (apiSchemas, error) {
	// The server publishes a new group's document a moment after its kinds.
	var raw []byte
	get := func() (err error) {
		request := c.kube.REST.Get().AbsPath("/openapi/v3/apis", gv.Group, gv.Version)
		raw, err = request.SetHeader("Accept", "application/json").Do(ctx).Raw()
		return err
	}
	err := retry.OnError(wait.Backoff{Steps: 15, Duration: 200 * time.Millisecond}, apierrors.IsNotFound, get)
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct {
			Schemas map[string]struct {
				extv1.JSONSchemaProps
				Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
			} `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(raw, &document); err != nil {
		return nil, errors.Wrap(err, "the document is not OpenAPI")
	}
	schemas := apiSchemas{}
	for _, s := range document.Components.Schemas {
		inVersion := func(k metav1.GroupVersionKind) bool { return k.Group == gv.Group && k.Version == gv.Version }
		if at := slices.IndexFunc(s.Kinds, inVersion); at >= 0 {
			schemas[s.Kinds[at].Kind] = &s.JSONSchemaProps
		}
	}
	return schemas, nil
}
