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

// A FaultType is a way for a proxy to misbehave.
type FaultType string

// These hit the next Count requests that they apply to. They spare Leases,
// whose steady traffic would use them up.
const (
	// Drop hangs up before the API server hears of the request.
	Drop FaultType = "drop requests"
	// Fail answers with Status in the API server's stead.
	Fail FaultType = "fail requests"
	// Delay holds the request for Duration.
	Delay FaultType = "delay requests"
	// DelayReply holds the reply to a write for Duration, so its event comes first.
	DelayReply FaultType = "delay replies"
	// LoseReply hangs up after a write has succeeded.
	LoseReply FaultType = "lose replies"
)

// These take effect at once.
const (
	// CutWatches breaks Count of the open watches.
	CutWatches FaultType = "cut watches"
	// LagWatches holds the events of Count of the open watches for Duration.
	LagWatches FaultType = "lag watches"
	// Partition breaks every watch, and drops every request for Duration. It
	// takes the place of an earlier one.
	Partition FaultType = "partition"
)

// A Fault is one occurrence of a FaultType.
type Fault struct {
	Type     FaultType
	Count    int
	Duration time.Duration
	Status   int
}

// Inject makes the proxy misbehave.
func (p *Proxy) Inject(f Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch f.Type {
	case Partition:
		p.downUntil, f.Count = time.Now().Add(f.Duration), len(p.watches)
		fallthrough
	case CutWatches:
		for _, w := range p.pickWatches(f) {
			w.cut()
		}
	case LagWatches:
		for _, w := range p.pickWatches(f) {
			w.lagUntil = time.Now().Add(f.Duration)
		}
	default:
		p.pending = append(slices.DeleteFunc(p.pending, func(f Fault) bool { return f.Count == 0 }), f)
	}
}

// Hits returns how many requests and watches each FaultType has hit.
func (p *Proxy) Hits() map[FaultType]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.hits)
}

func (p *Proxy) pickWatches(f Fault) []*watch {
	open := slices.Collect(maps.Keys(p.watches))
	rand.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	open = open[:min(f.Count, len(open))]
	p.hits[f.Type] += len(open)
	return open
}

// takeFault returns the fault, among some kinds, that a request is to suffer.
func (p *Proxy) takeFault(r Request, kinds ...FaultType) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.downUntil) {
		p.hits[Partition]++
		return Fault{Type: Partition}
	}
	i := slices.IndexFunc(p.pending, func(f Fault) bool { return f.Count > 0 && slices.Contains(kinds, f.Type) })
	if i < 0 || r.IsLease() {
		return Fault{}
	}
	p.pending[i].Count--
	p.hits[p.pending[i].Type]++
	return p.pending[i]
}

// admit reports whether a request may go on to the API server.
func (p *Proxy) admit(w http.ResponseWriter, r *http.Request, req Request) bool {
	switch f := p.takeFault(req, Drop, Fail, Delay); f.Type {
	case Drop, Partition:
		hangUp()
	case Fail:
		status := apierrors.NewGenericServerResponse(f.Status, req.Verb, schema.GroupResource{Resource: req.Resource},
			req.Name, "an injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(f.Status)
		_ = json.NewEncoder(w).Encode(status) // The client may have gone.
		return false
	default:
		_ = Sleep(r.Context(), f.Duration) // The request then fails by itself.
	}
	return true
}

// deliver returns an error if the API server's reply is to be lost.
func (p *Proxy) deliver(ctx context.Context, req Request) error {
	if !req.IsWrite() || !req.Succeeded() {
		return nil
	}
	f := p.takeFault(req, LoseReply, DelayReply)
	if f.Type == LoseReply || f.Type == Partition {
		return errors.New("the reply is lost")
	}
	return Sleep(ctx, f.Duration)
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
	_ = Sleep(w.ctx, lag) // The next read fails.
	return n, err
}

func (w *watch) Close() error {
	w.proxy.mu.Lock()
	delete(w.proxy.watches, w)
	w.proxy.mu.Unlock()
	return w.body.Close()
}
