package soak

import (
	"fmt"
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file holds the object log's checks that no data is lost. The methods that take no lock run under the log's.

// A restoreRecord is what the object log knows of a restore that is under way.
type restoreRecord struct {
	// backup is by key. The soak itself deletes the originals.
	backup    map[string]*observed
	originals sets.Set[types.UID]
	claimIDs  sets.Set[string]
}

func (r *restoreRecord) concerns(t *observed) bool {
	return r != nil && r.claimIDs.Has(t.payload()["id"])
}

// expectRestore begins a restore or, without a backup, ends it.
func (l *objectLog) expectRestore(backup []*observed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.restore = nil; len(backup) == 0 {
		return
	}
	l.restore = &restoreRecord{backup: byKey(backup), originals: sets.KeySet(l.live), claimIDs: sets.Set[string]{}}
	for _, t := range backup {
		l.restore.claimIDs.Insert(t.payload()["id"])
	}
	l.figures["Claims restored"] += len(l.restore.claimIDs)
	l.figures["Objects restored"] += len(backup)
}

// expectConsent lets some resources become what is wanted of them, until it is called again.
func (l *objectLog) expectConsent(w wants) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.consented = w
}

// checkUpdate takes an object and its last version, which is nil if it is new.
func (l *objectLog) checkUpdate(last, t *observed) {
	switch {
	case l.restore.concerns(t):
		if !l.restore.originals.Has(t.GetUID()) {
			l.checkRestored(t)
		}
	case last == nil || last.externalName() == t.externalName():
	case l.consented[t.key].facts[factExternalName] == t.externalName(), l.consented[t.key].leftOut:
		l.figures["Replaced with consent"]++
	default:
		l.lose(checkReplaced, t, fmt.Sprintf("went from the external name %q to %q", last.externalName(), t.externalName()))
	}
}

func (l *objectLog) checkRestored(t *observed) {
	values := func(t *observed) []any { return []any{t.externalName(), t.Object["spec"], t.Object["data"]} }
	switch saved := l.restore.backup[t.key]; {
	case saved == nil || saved.GetName() != t.GetName():
		l.report(checkDuplicated, t, "is not in the backup, and was made")
	case !reflect.DeepEqual(values(saved), values(t)):
		l.report(checkChanged, t, fmt.Sprintf("had %v, and has %v", values(saved), values(t)))
	}
}

func (l *objectLog) checkDeletion(t *observed) {
	switch {
	case l.restore.concerns(t):
		if !l.restore.originals.Has(t.GetUID()) {
			l.report(checkDeleted, t, "was restored, and went")
		}
	case l.consented[t.key].leftOut:
		l.figures["Deleted with consent"]++
	case !l.wants[t.key].reordered || l.provisioned[string(t.GetUID())]:
		l.lose(checkDeleted, t, "went")
	}
}

// lose counts a deletion or replacement against those that the model allows.
func (l *objectLog) lose(c check, t *observed, what string) {
	wanted, ok := l.wants[t.key]
	if !ok {
		return
	}
	if l.deletions[t.key]++; l.deletions[t.key] > wanted.allowedDeletions {
		l.report(c, t, "was to stay as it was, and "+what)
	} else if wanted.heldAs != "" {
		l.figures["Deleted or replaced on request"]++
	}
}

func (l *objectLog) report(c check, t *observed, what string) {
	l.findings = append(l.findings,
		finding{c, t.key, fmt.Sprintf("%s %s at %s", t, what, time.Now().Format("15:04:05.000"))})
}

// countHolds counts each resource once for each reason.
func (l *objectLog) countHolds(t *observed) {
	for name, reason := range t.holds() {
		if hold := key(t.key, name, reason); !l.holds.Has(hold) {
			l.holds.Insert(hold)
			l.figures["Resources held as "+reason]++
		}
	}
}

func (l *objectLog) currentFigures() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.figures)
}
