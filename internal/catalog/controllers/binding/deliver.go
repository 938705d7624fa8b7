package binding

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/credentials"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/workload"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

// deliver brings the Secret, the workloads and the Service in line with the
// current credentials, if they are at hand.
func (p *pass) deliver(ctx context.Context) error {
	if p.status.Current == nil || p.lost() {
		return nil
	}
	result := p.vault.answers[p.status.Current.ExternalID]
	var failure *lifecycle.Problem
	if err := p.note(&failure, p.expose(ctx, result)); err != nil {
		return err
	}
	if failure != nil {
		p.service = &lifecycle.Problem{Reason: v1alpha1.ReasonErrorCreatingService, Message: failure.Message}
	}
	p.delivered = false
	if err := p.note(&p.undelivered, p.publish(ctx, result)); err != nil {
		return err
	}
	p.delivered = p.undelivered == nil
	return nil
}

func (p *pass) claimSecret() (*place, error) {
	const fix = "name another in spec.secretName, or delete it"
	if p.binding.SecretName() == p.vaultName() {
		return nil, lifecycle.Problemf(v1alpha1.ReasonErrorInjectingBindResult, "Secret %s holds the broker's answers: name another in spec.secretName", p.vaultName())
	}
	return p.claim(secretGVK, p.binding.SecretName(), fix)
}

func (p *pass) publish(ctx context.Context, result osb.Binding) error {
	data, err := p.data(result)
	if err != nil {
		return err
	}
	at, err := p.claimSecret()
	if err != nil {
		return err
	}
	if err := p.put(ctx, at, setData(data)); err != nil {
		return err
	}
	p.status.SecretName = at.key.Name

	var in *workload.Injection
	if p.spec.Workload != nil {
		mac := hmac.New(sha256.New, p.vault.salt)
		_ = json.NewEncoder(mac).Encode(data) // Bytes encode, and a hash takes any write.
		in = &workload.Injection{Workload: *p.spec.Workload, Secret: at.key.Name, Keys: slices.Collect(maps.Keys(data)), Revision: hex.EncodeToString(mac.Sum(nil)[:12])}
	}
	if err := p.inject(ctx, in); err != nil {
		return err
	}
	// A Secret of a former name goes only once no workload is left with it.
	return p.prune(ctx, secretGVK, at.key.Name, p.vaultName())
}

func (p *pass) data(result osb.Binding) (map[string][]byte, error) {
	secrets := map[string]map[string][]byte{}
	for _, t := range p.spec.SecretTransforms {
		if t.AddKeysFrom == nil {
			continue
		}
		name := t.AddKeysFrom.SecretRef.Name
		if name == p.binding.SecretName() {
			return nil, lifecycle.Problemf(v1alpha1.ReasonErrorInjectingBindResult, "spec.secretTransforms cannot add keys from the Binding's own Secret")
		}
		secret, err := secretcache.Read(p.Reads, types.NamespacedName{Namespace: p.Key.Namespace, Name: name})
		if err != nil {
			return nil, err
		}
		if secret != nil {
			secrets[name] = connection.DetailsOf(secret.Decode().Object)
		}
	}
	data, err := credentials.Data(result, p.spec.SecretTransforms, secrets)
	if err != nil {
		return nil, lifecycle.Problemf(v1alpha1.ReasonErrorInjectingBindResult, "%v", err)
	}
	if w := p.spec.Workload; w == nil || w.As == v1alpha1.InjectEnv {
		return data, nil
	}
	return data, p.identify(data)
}

// identify adds the entries by which servicebinding.io libraries find a service.
// They come from the Instance's spec and record, so that a broker's renaming
// rolls no pods.
func (p *pass) identify(data map[string][]byte) error {
	i, err := offer.Get[v1alpha1.Instance](p.Reads, v1alpha1.InstanceGVK, types.NamespacedName{Namespace: p.Key.Namespace, Name: p.spec.InstanceRef.Name})
	if err != nil {
		return err
	}
	if i == nil || i.Status.BrokerName == "" {
		return lifecycle.Problemf(v1alpha1.ReasonErrorInstanceNotReady, "waiting for Instance %s", p.spec.InstanceRef.Name)
	}
	for key, value := range map[string]string{"type": i.Spec.ServiceClassName, "provider": i.Status.BrokerName} {
		data[key] = []byte(cmp.Or(string(data[key]), value))
	}
	return nil
}
