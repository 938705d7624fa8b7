package binding

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/credentials"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// The keys of the Secret that holds the responses.
const (
	keyResponses = "bindings.json"
	keySalt      = "salt"
)

// responses are the broker's responses to binds, kept unchanged in a second Secret. A broker may send
// credentials only once, and they must survive a transform that fails, an edit of the transforms, and
// the deletion of the Binding's own Secret.
type responses struct {
	*ownedSlot
	byID map[string]osb.Binding
	// salt keys the digest on a pod template, so that it cannot be used to test guesses at a password.
	salt []byte
}

// A response is what a broker sent for one binding ID.
type response struct {
	id      string
	binding osb.Binding
}

func (p *pass) responsesName() string {
	const room = 200
	return strings.TrimRight(p.Key.Name[:min(len(p.Key.Name), room)], "-.") + "-binding-" + text.Digest(p.Key.Name, 4)
}

func (p *pass) readResponses() error {
	slot, err := p.slotFor(base.SecretGVK, p.responsesName(), "delete it, or give the Binding another name")
	if err != nil {
		return err
	}
	p.responses = responses{ownedSlot: slot, byID: map[string]osb.Binding{}}
	if slot.stored == nil {
		return nil
	}
	data := connection.DetailsOf(slot.stored.Decode().Object)
	decoder := json.NewDecoder(bytes.NewReader(data[keyResponses]))
	decoder.UseNumber()
	var stored map[string]osb.Binding
	// Responses that cannot be decoded count as lost.
	if decoder.Decode(&stored) == nil {
		maps.Copy(p.responses.byID, stored)
	}
	p.responses.salt = data[keySalt]
	return nil
}

// loadResponses reads the stored responses, and stores one that an earlier pass could not.
func (p *pass) loadResponses(ctx context.Context) error {
	if err := p.readResponses(); err != nil {
		return err
	}
	held, _ := p.unsaved.Load(p.Key)
	if unsaved, ok := held.(response); ok {
		if err := p.saveResponse(ctx, unsaved); err != nil {
			return err
		}
	}
	p.promote()
	// Writing drops the responses for unknown IDs, so a restored Secret is left alone until the status has them.
	if p.responses.stored == nil || p.status.Current == nil {
		return nil
	}
	return p.writeResponses(ctx)
}

// checkResponses runs before a broker is asked for credentials. It makes sure that they can be
// stored, and that they are not missing only from a stale cache.
func (p *pass) checkResponses(ctx context.Context) error {
	v := p.responses
	if v.stored == nil {
		return p.writeResponses(ctx)
	}
	actual, err := v.store.Fetch(ctx, v.key)
	if err == nil && (actual == nil || actual.ResourceVersion != v.stored.ResourceVersion) {
		return cluster.ErrStale
	}
	return errors.Wrapf(err, "cannot read Secret %s", v.key.Name)
}

// writeResponses stores the responses for the bindings that are not yet unbound.
func (p *pass) writeResponses(ctx context.Context) error {
	kept := map[string]osb.Binding{}
	for _, c := range issued(&p.status.BindingRecord) {
		if binding, ok := p.responses.byID[c.ExternalID]; ok {
			kept[c.ExternalID] = binding
		}
	}
	stored, err := json.Marshal(kept)
	if err != nil {
		return errors.New("cannot encode the credentials")
	}
	if len(p.responses.salt) == 0 {
		p.responses.salt = []byte(rand.Text())
	}
	return p.put(ctx, p.responses.ownedSlot, setData(map[string][]byte{keyResponses: stored, keySalt: p.responses.salt}))
}

// saveResponse stores the response for the pending binding, before anything else is done with it.
// Until that has worked, the response is held in memory.
func (p *pass) saveResponse(ctx context.Context, a response) error {
	if c := p.status.Pending; c == nil || c.ExternalID != a.id {
		p.unsaved.Delete(p.Key)
		return nil
	}
	a.binding.Parameters = nil
	p.unsaved.Store(p.Key, a)
	p.responses.byID[a.id] = a.binding
	err := p.writeResponses(ctx)
	if err != nil {
		delete(p.responses.byID, a.id)
	}
	switch {
	case err == nil:
		p.promote()
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		// A webhook's refusal could quote the Secret, so only its reason is shown.
		message := fmt.Sprintf("the API server refused to store the credentials in Secret %s: %s",
			p.responsesName(), apierrors.ReasonForError(err))
		p.failed(&v1alpha1.Failure{Reason: v1alpha1.ReasonErrorInjectingBindResult, Message: message}, true)
		p.dropPending()
	default:
		return err
	}
	p.unsaved.Delete(p.Key)
	return nil
}

// promote makes the pending binding the current one, once its response is stored.
func (p *pass) promote() {
	s, c := p.status, p.status.Pending
	if c == nil {
		return
	}
	result, kept := p.responses.byID[c.ExternalID]
	if !kept {
		return
	}
	c.Operation = nil
	c.ExpiresAt, c.RenewAt = credentials.Lifetime(result.Metadata, p.Now(), s.Current != nil)
	if s.Current != nil {
		s.Retired = append(s.Retired, *s.Current)
	}
	s.Current, s.Pending, s.LastFailure = c, nil, nil
	p.ResetBackoff(base.AttemptSlot)
}

func setData(data map[string][]byte) func(map[string]any) {
	return func(secret map[string]any) {
		delete(secret, "data")
		for key, value := range data {
			object.Set(secret, base64.StdEncoding.EncodeToString(value), "data", key)
		}
	}
}
