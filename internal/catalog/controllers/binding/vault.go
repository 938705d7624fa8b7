package binding

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// The keys of a vault.
const (
	keyAnswers = "bindings.json"
	keySalt    = "salt"
)

// A vault is a second Secret, with the broker's answers as they came. A broker
// may give credentials only once, and they must outlast a transform that fails,
// an edit of the transforms and the deletion of the Binding's Secret.
type vault struct {
	*place
	answers map[string]osb.Binding // By ID.
	// salt keeps the digest on a pod template from confirming a guessed password.
	salt []byte
}

func (p *pass) vaultName() string {
	sum := sha256.Sum256([]byte(p.Key.Name))
	const room = 200
	return strings.TrimRight(p.Key.Name[:min(len(p.Key.Name), room)], "-.") + "-binding-" + hex.EncodeToString(sum[:4])
}

func (p *pass) readVault() error {
	at, err := p.claim(secretGVK, p.vaultName(), "delete it, or give the Binding another name")
	if err != nil {
		return err
	}
	p.vault = vault{place: at, answers: map[string]osb.Binding{}}
	if at.stored == nil {
		return nil
	}
	data := connection.DetailsOf(at.stored.Decode().Object)
	decoder := json.NewDecoder(bytes.NewReader(data[keyAnswers]))
	decoder.UseNumber()
	var answers map[string]osb.Binding
	// A vault that was tampered with counts as lost.
	if decoder.Decode(&answers) == nil {
		maps.Copy(p.vault.answers, answers)
	}
	p.vault.salt = data[keySalt]
	return nil
}

// openVault reads the vault, and finishes what an earlier pass left undone.
func (p *pass) openVault(ctx context.Context) error {
	if err := p.readVault(); err != nil {
		return err
	}
	held, _ := p.unsaved.Load(p.Key)
	if unsaved, ok := held.(answer); ok {
		if err := p.keep(ctx, unsaved); err != nil {
			return err
		}
	}
	p.promote()
	// A restored vault is taken over only by the Binding that knows its IDs.
	if p.vault.stored == nil || p.status.Current == nil {
		return nil
	}
	return p.writeVault(ctx)
}

// confirmVault makes sure that the cache is right about what the vault lacks,
// and that an answer could be stored, before a broker is asked for one.
func (p *pass) confirmVault(ctx context.Context) error {
	v := p.vault
	if v.stored == nil {
		return p.writeVault(ctx)
	}
	actual, err := v.store.Fetch(ctx, v.key)
	if err == nil && (actual == nil || actual.ResourceVersion != v.stored.ResourceVersion) {
		return loop.ErrStale
	}
	return errors.Wrapf(err, "cannot read Secret %s", v.key.Name)
}

// writeVault stores the answers for the bindings that are not yet unbound.
func (p *pass) writeVault(ctx context.Context) error {
	kept := map[string]osb.Binding{}
	for _, c := range issued(&p.status.BindingRecord) {
		if answer, ok := p.vault.answers[c.ExternalID]; ok {
			kept[c.ExternalID] = answer
		}
	}
	answers, err := json.Marshal(kept)
	if err != nil {
		return errors.New("cannot encode the credentials")
	}
	if len(p.vault.salt) == 0 {
		p.vault.salt = []byte(rand.Text())
	}
	return p.put(ctx, p.vault.place, setData(map[string][]byte{keyAnswers: answers, keySalt: p.vault.salt}))
}

// keep stores the answer for the pending binding before anything else is done
// with it, and holds it in memory until that has worked.
func (p *pass) keep(ctx context.Context, a answer) error {
	if c := p.status.Pending; c == nil || c.ExternalID != a.id {
		p.unsaved.Delete(p.Key)
		return nil
	}
	a.binding.Parameters = nil
	p.unsaved.Store(p.Key, a)
	p.vault.answers[a.id] = a.binding
	err := p.writeVault(ctx)
	if err != nil {
		delete(p.vault.answers, a.id)
	}
	switch {
	case err == nil:
		p.promote()
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		// A webhook's refusal could quote the Secret, so only its kind is told.
		p.failed(&v1alpha1.Failure{Reason: v1alpha1.ReasonErrorInjectingBindResult, Message: "the API server refused to store the credentials in Secret " + p.vaultName() + ": " + string(apierrors.ReasonForError(err))}, true)
		p.dropPending()
	default:
		return err
	}
	p.unsaved.Delete(p.Key)
	return nil
}

// promote makes the pending binding the current one, once the vault has it.
func (p *pass) promote() {
	s, c := p.status, p.status.Pending
	if c == nil {
		return
	}
	result, kept := p.vault.answers[c.ExternalID]
	if !kept {
		return
	}
	c.Operation = nil
	c.ExpiresAt, c.RenewAt = schedule(result.Metadata, time.Now(), s.Current != nil)
	if s.Current != nil {
		s.Retired = append(s.Retired, *s.Current)
	}
	s.Current, s.Pending, s.LastFailure = c, nil, nil
	p.Succeeded()
}

func setData(data map[string][]byte) func(map[string]any) {
	return func(secret map[string]any) {
		delete(secret, "data")
		for key, value := range data {
			object.Set(secret, base64.StdEncoding.EncodeToString(value), "data", key)
		}
	}
}
