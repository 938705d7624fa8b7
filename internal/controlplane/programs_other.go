//go:build !linux

package controlplane

import "os/exec"

// dieWithParent has no means here: only Stop ends the program.
func dieWithParent(*exec.Cmd) {}
