//go:build !linux

package subprocess

import "syscall"

// dieWithParent can do nothing here: a parent that is killed leaves its children running.
func dieWithParent() *syscall.SysProcAttr { return nil }
