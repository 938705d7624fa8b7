package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/pkgctl"
)

// The roles of the kinds that are in no claim's tree.
const (
	RoleDefinition kube.Role = "Definition"
	RolePackage    kube.Role = "Package"
)

const (
	// listTimeout keeps a kind whose conversion webhook hangs from holding up the others for ever.
	listTimeout = 30 * time.Second
	// maxLists is how many kinds Read lists at a time.
	maxLists = 8
)

var roles = []kube.Role{
	kube.RoleClaim, kube.RoleComposite, kube.RoleInstance, kube.RoleBinding,
	RoleDefinition, kube.RoleComposition, RolePackage, kube.RoleBroker,
}

// A source is one kind, with what is known of its objects.
type source struct {
	kind  kube.Kind
	role  kube.Role
	query kube.Query
	// optional says that the user need not be allowed to list it.
	optional bool

	entries map[types.UID]*entry
	// err says why there are no entries.
	err error
}

func (s *source) hidden() bool { return s.optional && apierrors.IsForbidden(s.err) }

func roleOf(k kube.Kind) kube.Role {
	switch kind := k.GVK().GroupKind(); {
	case kind == v1.CompositeResourceDefinitionGVK.GroupKind():
		return RoleDefinition
	case pkgctl.IsPackage(kind):
		return RolePackage
	}
	return k.Role()
}

// discover returns a source for each kind that a summary covers. Every user may read discovery.
func discover(ctx context.Context, c *kube.Client, namespace string) ([]*source, error) {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, errors.Errorf("%q is not the name of a namespace: use at most 63 of a-z, 0-9 and -", namespace)
	}
	kinds, err := c.KindsWithin(ctx, 0)
	if err != nil {
		return nil, err
	}
	if _, found := kinds.Find(v1.CompositeResourceDefinitionGVK); !found {
		return nil, errors.New("the cluster does not serve XRDs: install Tenon, or choose another context")
	}
	var sources []*source
	for _, k := range kinds.Preferred {
		role := roleOf(k)
		if !slices.Contains(roles, role) {
			continue
		}
		s := &source{kind: k, role: role, optional: namespace != "" && !k.Namespaced}
		s.query = kube.Query{Resource: k.Resource, Namespace: k.Scope(namespace)}
		if s.optional && role == kube.RoleComposite {
			s.query.Labels = object.LabelClaimNamespace + "=" + namespace
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// Read returns the summary, with two requests for discovery and one for each kind. A kind that cannot be listed is
// no error: the summary names it.
func Read(ctx context.Context, c *kube.Client, o Options) (*Summary, error) {
	sources, err := discover(ctx, c, o.Namespace)
	if err != nil {
		return nil, err
	}
	var lists errgroup.Group
	lists.SetLimit(maxLists)
	for _, s := range sources {
		lists.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, listTimeout)
			defer cancel()
			s.entries = map[types.UID]*entry{}
			s.err = c.Each(ctx, s.query, func(u *unstructured.Unstructured) error {
				s.entries[u.GetUID()] = s.entryOf(u)
				return nil
			})
			return nil
		})
	}
	_ = lists.Wait() // Errors are kept with the sources.
	if err := ctx.Err(); err != nil {
		return nil, errors.Wrap(err, "cannot read the cluster")
	}
	return summarize(sources, o, time.Now()), nil
}
