package pkgctl

import (
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	pollInterval = 100 * time.Millisecond
	// failureGrace is how long a failure must last to count. In that time the engine tries again, and sees a
	// Secret or an ImageConfig that was applied with the package.
	failureGrace = 5 * time.Second
)

// A Waiter follows packages until they are installed.
type Waiter struct {
	Client *kube.Client
	// Healthy makes it wait until the package is healthy too.
	Healthy bool
	Timeout time.Duration
	// Progress is told each new thing that a package is waiting for.
	Progress func(message string)
}

// Await fails early, with the package's own message, if waiting would not help. The error does not name the package.
func (w Waiter) Await(ctx context.Context, kind, name string) error {
	var p *Package
	var told string
	lastNotFailing := time.Now()
	err := wait.PollUntilContextTimeout(ctx, pollInterval, w.Timeout, true, func(context.Context) (done bool, err error) {
		if p, err = w.read(ctx, kind, name); err != nil {
			return false, err
		}
		switch cause := p.Cause(); {
		case p.holds(pkgv1.TypeInstalled) && (!w.Healthy || p.holds(pkgv1.TypeHealthy)):
			return true, nil
		case meta.IsPaused(p):
			return false, errors.Errorf("it is paused: remove its annotation %s", meta.AnnotationKeyReconciliationPaused)
		case !p.failing():
			if lastNotFailing = time.Now(); cause != told && cause != unreported {
				told = cause
				w.Progress(p.String() + ": " + cause)
			}
		case time.Since(lastNotFailing) > failureGrace:
			return false, errors.Errorf("it is not installed: %s", cause)
		}
		return false, nil
	})
	if !wait.Interrupted(err) || ctx.Err() != nil || p == nil {
		return err
	}
	state := "installed"
	if p.holds(pkgv1.TypeInstalled) {
		state = "healthy"
	}
	return errors.Errorf("it is not %s after %s: %s", state, w.Timeout, p.Cause())
}

// read returns a package, with the revision of its spec.package if that has one and is not installed.
func (w Waiter) read(ctx context.Context, kind, name string) (*Package, error) {
	found, err := kube.ListAs[Package](ctx, w.Client, kube.ByName(Resource(kind), name))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("it has been deleted")
	}
	p := found[0]
	if !p.holds(pkgv1.TypeInstalled) && p.Status.CurrentIdentifier == p.Spec.Package {
		p.Revisions, err = kube.ListAs[Revision](ctx, w.Client,
			kube.ByName(Resource(kind+"Revision"), p.Status.CurrentRevision))
	}
	return p, err
}

// failing tells a package that needs someone's help from one that is on its way. Installed is False for both, but the
// health of a revision is Unknown for as long as the engine only waits.
func (p *Package) failing() bool {
	installed := p.Condition(pkgv1.TypeInstalled)
	switch {
	case installed.Status != corev1.ConditionFalse, strings.HasPrefix(installed.Message, "pulling "):
		return false
	case len(p.Revisions) == 0:
		return true
	}
	r := p.Revisions[0]
	return r.Status.GetCondition(pkgv1.TypeRevisionHealthy).Status != corev1.ConditionUnknown ||
		p.Spec.RevisionActivationPolicy == pkgv1.ActivationManual && r.Spec.DesiredState != pkgv1.Active
}
