// Command tenon is Tenon's command line, with the embedded control plane.
package main

import (
	"os"

	"github.com/tenon-dev/tenon/internal/cli"
)

func main() { os.Exit(cli.Main()) }
