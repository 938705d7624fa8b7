// Command tenon is Tenon's command line, with the embedded control plane.
package main

import (
	"os"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/cli/up"
)

func main() { os.Exit(cli.Main(up.NewRootCommand())) }
