package loop

import (
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
)

// A Warmer is a Reconciler that gets ready on a standby.
type Warmer interface {
	// Warm opens the watches that a pass over the object would need. It must make
	// no write.
	Warm(stored *cluster.Object, reads *Reads)
}

// leading reports whether the loop may run passes.
func (l *Loop) leading() bool { return replica.Leading(l.elected) }

// standBy takes the place of a pass until the replica is elected.
func (l *Loop) standBy(stored *cluster.Object) {
	reads := &Reads{dependencies: l.dependencies, reader: stored.Key}
	if l.warmer != nil {
		l.warmer.Warm(stored, reads)
	}
	l.dependencies.keep(stored.Key, reads.made)
}

// Warm reports whether the XRD has a loop whose watches have loaded or failed,
// and which, on a standby, has looked at every object.
func (r *Runner) Warm(xrd string) bool {
	l := r.loop(xrd)
	if l == nil {
		return false
	}
	select {
	case <-l.started:
		return l.leading() || l.queue.Len() == 0
	default:
		err := l.err()
		return err != nil && !errors.Is(err, cluster.ErrLoading)
	}
}
