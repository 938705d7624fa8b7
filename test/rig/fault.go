package rig

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Mishap is a way for a proxy to misbehave.
type Mishap string

// These strike the next Count requests that they apply to. They spare Leases,
// whose steady traffic would use them up.
const (
	// Drop hangs up before the API server hears of the request.
	Drop Mishap = "drop requests"
	// Fail answers with Status in the API server's stead.
	Fail Mishap = "fail requests"
	// Delay holds the request for Duration.
	Delay Mishap = "delay requests"
	// DelayReply holds the reply to a write for Duration, so its event comes first.
	DelayReply Mishap = "delay replies"
	// LoseReply hangs up after a write has succeeded.
	LoseReply Mishap = "lose replies"
)

// These strike at once.
const (
	// CutWatches breaks Count of the open watches.
	CutWatches Mishap = "cut watches"
	// LagWatches holds the events of Count of the open watches for Duration.
	LagWatches Mishap = "lag watches"
	// Partition breaks every watch, and drops every request for Duration. It
	// takes the place of an earlier one.
	Partition Mishap = "partition"
)

// A Fault is one bout of a Mishap.
type Fault struct {
	Mishap   Mishap
	Count    int
	Duration time.Duration
	Status   int
}

// Inject makes the proxy misbehave.
func (p *Proxy) Inject(f Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch f.Mishap {
	case Partition:
		p.downUntil, f.Count = time.Now().Add(f.Duration), len(p.watches)
		fallthrough
	case CutWatches:
		for _, w := range p.strikeWatches(f) {
			w.cut()
		}
	case LagWatches:
		for _, w := range p.strikeWatches(f) {
			w.lagUntil = time.Now().Add(f.Duration)
		}
	default:
		p.pending = append(p.pending, f)
	}
}

// Struck returns how many requests and watches each Mishap has struck.
func (p *Proxy) Struck() map[Mishap]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.struck)
}

func (p *Proxy) strikeWatches(f Fault) []*watch {
	open := slices.Collect(maps.Keys(p.watches))
	rand.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	open = open[:min(f.Count, len(open))]
	p.struck[f.Mishap] += len(open)
	return open
}

// strike returns the fault, among some kinds, that a request is to suffer.
func (p *Proxy) strike(r Request, kinds ...Mishap) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.downUntil) {
		p.struck[Partition]++
		return Fault{Mishap: Partition}
	}
	i := slices.IndexFunc(p.pending, func(f Fault) bool { return f.Count > 0 && slices.Contains(kinds, f.Mishap) })
	if i < 0 || r.IsLease() {
		return Fault{}
	}
	p.pending[i].Count--
	p.struck[p.pending[i].Mishap]++
	return p.pending[i]
}

// admit reports whether a request may go on to the API server.
func (p *Proxy) admit(w http.ResponseWriter, r *http.Request, req Request) bool {
	switch f := p.strike(req, Drop, Fail, Delay); f.Mishap {
	case Drop, Partition:
		hangUp()
	case Fail:
		status := apierrors.NewGenericServerResponse(f.Status, req.Verb, schema.GroupResource{Resource: req.Resource}, req.Name, "an injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(f.Status)
		_ = json.NewEncoder(w).Encode(status) // The client may have gone.
		return false
	default:
		sleep(r.Context(), f.Duration)
	}
	return true
}

// deliver returns an error if the API server's reply is to be lost.
func (p *Proxy) deliver(ctx context.Context, req Request) error {
	if !req.IsWrite() || !req.Succeeded() {
		return nil
	}
	f := p.strike(req, LoseReply, DelayReply)
	if f.Mishap == LoseReply || f.Mishap == Partition {
		return errors.New("the reply is lost")
	}
	sleep(ctx, f.Duration)
	return nil
}

// A watch is the stream of an open watch.
type watch struct {
	body     io.ReadCloser
	proxy    *Proxy
	ctx      context.Context
	cut      func()
	lagUntil time.Time
}

func (p *Proxy) follow(ctx context.Context, cut func(), body io.ReadCloser) *watch {
	w := &watch{body: body, proxy: p, ctx: ctx, cut: cut}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[w] = struct{}{}
	return w
}

func (w *watch) Read(b []byte) (int, error) {
	n, err := w.body.Read(b)
	w.proxy.mu.Lock()
	lag := time.Until(w.lagUntil)
	w.proxy.mu.Unlock()
	sleep(w.ctx, lag)
	return n, err
}

func (w *watch) Close() error {
	w.proxy.mu.Lock()
	delete(w.proxy.watches, w)
	w.proxy.mu.Unlock()
	return w.body.Close()
}
