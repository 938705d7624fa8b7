package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// writeLock lists the revisions that are in effect. Tenon reads the Lock only at a takeover.
func (p *pass) writeLock(ctx context.Context) error {
	var entries []v1beta1.LockPackage
	var unresolved []string
	for _, pk := range p.packages {
		for _, err := range []error{pk.problem, pk.unmet} {
			if o := status.Of(err); o.Failed() &&
				(strings.HasPrefix(o.Message, missingDependencies) || strings.HasPrefix(o.Message, incompatibleDependencies)) {
				unresolved = append(unresolved, pk.String()+": "+o.Message)
			}
		}
		if pk.running == nil || pk.replaced() {
			continue
		}
		// Two entries for one source would make a returning Crossplane fail every package.
		ref := pk.running.ref()
		if !slices.ContainsFunc(entries, func(e v1beta1.LockPackage) bool { return e.Source == ref.Source() }) {
			entries = append(entries, v1beta1.LockPackage{
				Name: pk.running.Name, APIVersion: pk.APIVersion, Kind: pk.Kind, Type: pk.Kind, Source: ref.Source(),
				Version:      cmp.Or(ref.Tag, ref.Digest),
				Dependencies: append([]pkgv1.Dependency{}, pk.running.Status.Dependencies...),
			})
		}
	}
	l := p.lock
	if l.object == nil {
		if len(entries)+len(unresolved) == 0 {
			return nil
		}
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(v1beta1.LockGVK)
		u.SetName(v1beta1.LockName)
		var err error
		if l.object, err = l.store.Create(ctx, u); err != nil {
			return status.RequestFailed("cannot create the Lock", err)
		}
	}
	// Tenon needs no finalizer, and nothing else would remove Crossplane's.
	if l.DeletionTimestamp != nil {
		return l.edit(ctx, &l.Lock, func() { l.Finalizers = nil })
	}
	if err := l.edit(ctx, &l.Lock, func() { l.Packages = entries }); err != nil {
		return err
	}
	resolved := object.Condition{
		Type: string(v1beta1.TypeResolved), Status: object.True, Reason: string(v1beta1.ReasonResolved),
	}
	if len(unresolved) > 0 {
		resolved.Status, resolved.Reason = object.False, string(v1beta1.ReasonUnresolved)
		resolved.Message = strings.Join(unresolved, "; ")
	}
	subject := l.subject(&l.Status)
	subject.LacksSynced = true
	_, err := p.Report(ctx, subject, status.Outcome{}, status.Update{Condition: resolved})
	return err
}
