// Package subprocess starts programs that must not outlive this process.
package subprocess

import (
	"os/exec"
	"runtime"
)

// Start starts cmd, and returns a channel that is closed once it has ended and
// has a ProcessState. On Linux it dies with this process, however that ends.
func Start(cmd *exec.Cmd) (<-chan struct{}, error) {
	cmd.SysProcAttr = dieWithParent()
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		// To the kernel the parent is this thread, so it has to last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ProcessState has the outcome.
		}
	}()
	return ended, <-started
}
