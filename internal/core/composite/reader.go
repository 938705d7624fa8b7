package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// reader serves the steps of a pass from the Cluster.
type reader struct {
	pass *pass
	// foreign holds the Secrets that the last render asked for and are not its own.
	// absent says that it asked for one that does not exist.
	foreign inventory.RefusedSources
	absent  bool
	// loading says that a render had to wait for a kind to be listed.
	loading bool
	// lookups holds what the last render asked for, and found those of them that had a result.
	lookups, found []string
}

func (r *reader) summary() inventory.Lookups {
	if len(r.lookups) == 0 {
		return inventory.Lookups{}
	}
	return inventory.Lookups{
		Digest: text.Digest(strings.Join(text.Unique(r.lookups), "\n"), 4), Found: len(text.Unique(r.found)),
	}
}

func (r *reader) Objects(ctx context.Context, s step.Selector) ([]step.Object, error) {
	q, err := inventory.ReadQuery(r.pass.xr, s)
	if err != nil {
		return nil, err
	}
	lookup := strings.Join([]string{q.GVK.Kind, q.Namespace, q.Labels, q.Fields}, " ")
	r.lookups = append(r.lookups, lookup)
	found, err := r.pass.Cluster.List(q)
	if err != nil {
		return nil, r.pendingIfLoading(err)
	}
	slices.SortFunc(found, func(a, b *cluster.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })

	var out []step.Object
	for _, stored := range found {
		// A name means nothing without the namespace of a namespaced kind.
		if s.Name != "" && stored.Key.Namespace != "" && q.Namespace == "" {
			continue
		}
		if err := budget.From(ctx).Lookup(stored.DecodedSize()); err != nil {
			return nil, err
		}
		obj := object.WithoutBookkeeping(stored.Decode().Object)
		r.pass.out.Secrets.NoteLookup(obj)
		out = append(out, obj)
	}
	if len(out) > 0 {
		r.found = append(r.found, lookup)
	}
	return out, nil
}

func (r *reader) ConnectionDetails(ctx context.Context, of step.Object) (map[string][]byte, error) {
	if connection.IsBinding(of) {
		return r.boundDetails(ctx, of)
	}
	key, named := object.SecretRef(of)
	read, own := connection.Read, object.String(of, "metadata", "uid") == string(r.pass.xr.FirstUID())
	if own {
		// The composite's own Secret is only ever one that the engine published.
		key, named = r.pass.xr.SecretKey()
		read = connection.Published
	}
	if !named || !cluster.ValidKey(key) {
		return nil, nil
	}
	secret, err := read(r.pass.Cluster, key)
	if secret == nil || err != nil {
		r.absent = r.absent || !own
		return nil, r.pendingIfLoading(err)
	}
	obj := secret.Decode().Object
	if err := connection.MayRead(obj, of, r.pass.isFamily); err != nil {
		// The render goes on without it, since only an apply can correct the name.
		r.foreign.Add(of, err)
		return nil, nil
	}
	return r.detailsOf(ctx, secret, obj)
}

// boundDetails serves a Binding's Secret as its connection details.
func (r *reader) boundDetails(ctx context.Context, binding step.Object) (map[string][]byte, error) {
	secret, err := connection.Bound(r.pass.Cluster, binding)
	if secret == nil || err != nil {
		r.absent = true
		return nil, r.pendingIfLoading(err)
	}
	return r.detailsOf(ctx, secret, secret.Decode().Object)
}

// detailsOf returns the details in a Secret, and keeps them out of messages. obj is the Secret, decoded.
func (r *reader) detailsOf(ctx context.Context, secret *cluster.Object, obj step.Object) (map[string][]byte, error) {
	r.pass.out.Secrets.Note(obj)
	return connection.DetailsOf(obj), budget.From(ctx).Lookup(secret.DecodedSize())
}

func (p *pass) isFamily(owner metav1.OwnerReference) bool {
	for _, c := range p.inv.ByID {
		if c.Stored.UID == owner.UID {
			return true
		}
	}
	return owner.UID == p.xr.GetUID()
}

func (r *reader) pendingIfLoading(err error) error {
	if errors.Is(err, cluster.ErrLoading) {
		r.loading = true
		return step.ErrPending
	}
	return err
}
