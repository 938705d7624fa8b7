// Package version says which build of Tenon this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release may be set with -ldflags "-X", for builds made outside a checkout.
var release string

// String returns the release, or else the module version that the Go toolchain
// recorded, which for a build from a checkout names the commit.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Release returns the version that the build was stamped with, or "devel". It is
// the chart's appVersion, and so the default tag of the image.
func Release() string { return cmp.Or(release, "devel") }
