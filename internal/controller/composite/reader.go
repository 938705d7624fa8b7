package composite

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// minSecretLength keeps values such as a port from garbling every message.
const minSecretLength = 6

// reader serves the steps of a pass from watches, and notes the secret values
// that they have seen.
type reader struct {
	pass    *pass
	secrets []string
}

func (r *reader) Objects(_ context.Context, s step.Selector) ([]step.Object, error) {
	q, err := r.query(s)
	if err != nil {
		return nil, err
	}
	found, err := r.pass.reads.List(q)
	if err != nil {
		return nil, pendingIfLoading(err)
	}
	slices.SortFunc(found, func(a, b *live.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })

	var out []step.Object
	for _, stored := range found {
		// A name means nothing without the namespace of a namespaced kind.
		if s.Name != "" && stored.Key.Namespace != "" && q.Namespace == "" {
			continue
		}
		object := resource.WithoutNotes(stored.Decode().Object)
		r.note(object)
		out = append(out, object)
	}
	return out, nil
}

func (r *reader) query(s step.Selector) (live.Query, error) {
	q := live.Query{GVK: schema.FromAPIVersionAndKind(s.APIVersion, s.Kind), Namespace: s.Namespace}
	if ours := r.pass.xr.GetNamespace(); ours != "" && !s.Credential {
		if s.Namespace != "" && s.Namespace != ours {
			return q, errors.Errorf("a composite in namespace %s cannot read %s in namespace %s: read from its own, or use an XRD of scope Cluster", ours, s.Kind, s.Namespace)
		}
		q.Namespace = ours
	}
	if !live.ValidKey(types.NamespacedName{Namespace: q.Namespace}) {
		return q, errors.Errorf("%q is not a valid namespace", q.Namespace)
	}
	if s.Name != "" {
		q.Fields = fields.OneTermEqualSelector("metadata.name", s.Name).String()
		return q, nil
	}
	// Validation keeps a value from being read as more of the selector.
	selector, err := labels.ValidatedSelectorFromSet(s.Labels)
	if err != nil {
		return q, errors.Wrapf(err, "cannot select %s by label", s.Kind)
	}
	q.Labels = selector.String()
	return q, nil
}

func (r *reader) ConnectionDetails(_ context.Context, of step.Object) (map[string][]byte, error) {
	key, named := resource.SecretRef(of)
	if !named || !live.ValidKey(key) {
		return nil, nil
	}
	read := connection.Read
	if resource.String(of, "metadata", "uid") == string(r.pass.xr.GetUID()) {
		// The composite's own Secret is only ever one that the engine published.
		if r.pass.xr.Modern {
			return nil, nil
		}
		read = connection.Published
	}
	secret, err := read(r.pass.reads, key)
	if secret == nil || err != nil {
		return nil, pendingIfLoading(err)
	}
	// A claim's author may choose the Secret's name through a patch, and must
	// not reach another claim's that way.
	if secret.Controller != "" && !r.pass.isFamily(secret.Controller) {
		return nil, fmt.Errorf("the Secret %s, which %s names in spec.writeConnectionSecretToRef, %w: name another", key, resource.RefTo(of), step.ErrForeign)
	}
	object := secret.Decode().Object
	r.note(object)
	return connection.DetailsOf(object), nil
}

func (p *pass) isFamily(uid types.UID) bool {
	for _, c := range p.inventory.children {
		if c.stored.UID == uid {
			return true
		}
	}
	return uid == p.xr.GetUID()
}

// note remembers the values of obj, if it is a Secret.
func (r *reader) note(obj step.Object) {
	if resource.String(obj, "apiVersion") != "v1" || resource.String(obj, "kind") != "Secret" {
		return
	}
	for _, value := range connection.DetailsOf(obj) {
		// A value made from a file ends in a newline, which its users drop.
		if bare := bytes.TrimSpace(value); len(bare) >= minSecretLength {
			r.secrets = append(r.secrets, string(bare), base64.StdEncoding.EncodeToString(value))
		}
	}
}

// redact removes from a message the secret values that the pass has read, which
// a step or the server may have quoted.
func (r *reader) redact(message string) string {
	if message == "" {
		return ""
	}
	// Longest first, in case one value contains another.
	slices.SortFunc(r.secrets, func(a, b string) int { return len(b) - len(a) })
	for _, value := range r.secrets {
		message = strings.ReplaceAll(message, value, "[redacted]")
	}
	return message
}

func pendingIfLoading(err error) error {
	if errors.Is(err, live.ErrLoading) {
		return step.ErrPending
	}
	return err
}
