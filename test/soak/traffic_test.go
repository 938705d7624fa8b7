package soak

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-dev/tenon/test/rig"
)

const (
	checkActive       check = "still active"
	checkWithoutLease check = "writing out of turn"
)

// A request is one that a replica made.
type request struct {
	rig.Request
	by *member
}

func (r request) takesLease() bool { return r.Holder != "" && r.Succeeded() }

func (r request) selects(labels string) bool { return r.URL.Query().Get("labelSelector") == labels }

// changes reports whether r is a write of anything but a Lease. A review is
// created, but is only a question.
func (r request) changes() bool {
	return r.IsWrite() && !r.IsLease() && !strings.HasSuffix(r.Resource, "reviews")
}

// requests returns those of every replica, in order.
func (f *fleet) requests(since time.Time) []request {
	var all []request
	for _, m := range f.all() {
		for _, r := range m.Requests(since) {
			all = append(all, request{r, m})
		}
	}
	slices.SortFunc(all, func(a, b request) int { return a.At.Compare(b.At) })
	return all
}

// recentActivity finds nothing if every replica is ready, and has made no request for a
// while apart from watches and Leases.
func (f *fleet) recentActivity(ctx context.Context, while time.Duration) findings {
	var out findings
	for _, m := range append(f.running(), f.manager) {
		if !m.Ready(ctx) {
			out = append(out, finding{checkActive, m.String(), "It is not ready"})
		}
	}
	for _, m := range append(f.all(), f.manager) {
		for _, r := range m.Requests(time.Now().Add(-while)) {
			if !r.IsLease() && (!r.IsWatch() || r.IsList()) {
				out = append(out, finding{checkActive, m.String(), r.String()})
			}
		}
	}
	return out
}

// A leaseHistory is what the requests before some time say of the Leases.
type leaseHistory struct {
	until time.Time
	// holders has the last successful write of each Lease.
	holders    map[string]request
	generation int
	// takeovers has each time that a Lease got another holder.
	takeovers []time.Time
	findings  findings
}

// leaseHistory goes on from the last call, so that a long run does not read its requests again and again.
func (f *fleet) leaseHistory() leaseHistory {
	// A write of a Lease that is older than this has had its answer, or never will.
	until := time.Now().Add(-time.Minute)
	all := f.requests(f.checked.until)
	old, _ := slices.BinarySearchFunc(all, until, func(r request, t time.Time) int { return r.At.Compare(t) })
	f.checked = f.checked.with(all[:old])
	f.checked.until = until
	return f.checked.with(all[old:])
}

// with finds each write by a replica that does not hold its shard's Lease, or whose successors have begun to write.
func (h leaseHistory) with(next []request) leaseHistory {
	holders := map[string]request{}
	maps.Copy(holders, h.holders)
	h.holders, h.takeovers, h.findings = holders, slices.Clip(h.takeovers), slices.Clip(h.findings)
	for _, r := range next {
		switch lease := holders[r.by.lease()]; {
		case r.IsLease() && r.IsWrite() && r.Succeeded():
			if r.takesLease() && r.Holder != holders[r.Name].Holder {
				h.takeovers = append(h.takeovers, r.At)
			}
			holders[r.Name] = r
		case !r.changes(), r.installs():
		case !lease.takesLease() || lease.by != r.by || r.by.generation < h.generation:
			h.findings = append(h.findings, finding{checkWithoutLease, r.by.String(), r.String()})
		default:
			h.generation = r.by.generation
		}
	}
	return h
}

// installs reports whether r is for Tenon's own CRDs and policies, which every
// replica sees to as it starts.
func (r request) installs() bool {
	return r.Resource == crds.Plural && !strings.HasSuffix(r.Name, group) ||
		strings.HasPrefix(r.Resource, "validatingadmissionpolic")
}
