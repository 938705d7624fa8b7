package ordering

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// orderKinds returns the kinds that provision creates.
func (c *Client) orderKinds(ctx context.Context) ([]kind, error) {
	kinds, err := c.discover(ctx)
	return append([]kind{instanceKind}, matching(kinds, kind.composes)...), err
}

// ordered returns the Instance or claim that NAME or KIND/NAME means.
func (c *Client) ordered(ctx context.Context, target string) (Object, error) {
	kinds, err := c.orderKinds(ctx)
	if err != nil {
		return Object{}, err
	}
	word, name, hasKind := strings.Cut(target, "/")
	if !hasKind {
		name = word
	} else if kinds = matching(kinds, func(k kind) bool { return k.answersTo(word) }); len(kinds) == 0 {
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
			c.skip(k.resource.GroupResource().String(), err)
		default:
			// Going on could act on a namesake of the object that is meant.
			return Object{}, errors.Wrapf(err, "cannot read %s/%s", k.qualified(), name)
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

// Names returns those of the namespace's Instances and claims.
func (c *Client) Names(ctx context.Context) ([]string, error) {
	kinds, err := c.orderKinds(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, k := range kinds {
		items, _ := c.listOrSkip(ctx, k)
		for _, item := range items {
			names = append(names, item.GetName())
		}
	}
	return names, nil
}
