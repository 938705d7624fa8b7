//go:build !linux

package rig

import "syscall"

// dieWithParent can do nothing here: a test that is killed leaves its children.
func dieWithParent() *syscall.SysProcAttr { return nil }
