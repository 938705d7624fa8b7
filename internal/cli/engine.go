package cli

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/klog/v2/textlogger"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controlplane"
)

const engineLogFile = "engine.log"

// startEngine returns once the engine is usable, with the function that stops
// it. If the engine ends by itself, fail gets the reason and must end ctx.
func startEngine(ctx context.Context, cp *controlplane.ControlPlane, b server.Options, fail context.CancelCauseFunc) (func(), error) {
	path := filepath.Join(cp.Dir(), engineLogFile)
	log, err := controlplane.OpenLog(path)
	if err != nil {
		return nil, err
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))
	ctrllog.SetLogger(logger)

	engineCtx, cancel := context.WithCancel(ctx)
	started, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		err := controller.Run(engineCtx, cp.Config(), controller.Options{Logger: logger, Broker: b, Started: func() { close(started) }})
		fail(errors.Wrapf(err, "the engine failed (its log is %s)", path))
	}()
	var beside sync.WaitGroup
	stop := func() {
		cancel()
		<-stopped
		beside.Wait()
		_ = log.Close()
	}

	select {
	case <-started:
		beside.Go(func() {
			if err := keepRoles(engineCtx, cp.Config(), logger.WithName("rbac")); engineCtx.Err() == nil {
				fail(errors.Wrapf(err, "the role manager failed (its log is %s)", path))
			}
		})
		return stop, nil
	case <-ctx.Done():
		stop()
		return nil, context.Cause(ctx)
	}
}
