package up

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/controlplane"
)

const brokerURLFile = "broker-url"

// A localBroker is the broker of tenon up, which has no operator to set it up.
type localBroker struct {
	server.Options
	url string
}

func (b *localBroker) validate(noEngine bool) error {
	if noEngine && b.Enabled() {
		return errors.New("the broker is part of the engine: " +
			"leave out --no-engine, or give the --broker flags to tenon-controller")
	}
	return b.Validate()
}

// prepare creates the broker's credentials. It runs before the engine starts.
func (b *localBroker) prepare(ctx context.Context, cp *controlplane.ControlPlane) error {
	if !b.Enabled() {
		return nil
	}
	// Prefer the previous run's port, since platforms have registered that one.
	previous, _ := os.ReadFile(filepath.Join(cp.Dir(), brokerURLFile))
	_, address, _ := strings.Cut(strings.TrimSpace(string(previous)), "://")
	if parsed, err := netip.ParseAddrPort(address); err == nil {
		b.PreferredPort = int(parsed.Port())
	}
	b.Listening = func(url string) { b.url = url }
	return server.Prepare(ctx, cp.Config(), b.Options)
}

// publish leaves the URL where a script can find it.
func (b *localBroker) publish(cp *controlplane.ControlPlane) error {
	if !b.Enabled() {
		return nil
	}
	return errors.Wrap(os.WriteFile(filepath.Join(cp.Dir(), brokerURLFile), []byte(b.url+"\n"), 0o600),
		"cannot record the broker's URL")
}
