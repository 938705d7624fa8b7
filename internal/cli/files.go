package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// fileReader reads a command's PATH arguments: files, folders and "-".
func fileReader(cmd *cobra.Command) manifest.Reader {
	return manifest.Reader{
		Stdin: cmd.InOrStdin(),
		Skip:  func(e *manifest.Error) { printer{cmd.ErrOrStderr()}.line("Warning: %v", e) },
	}
}

// readFiles reads a command's PATH arguments, and sorts their documents by kind.
func readFiles(cmd *cobra.Command, paths []string) (*kinds.Cluster, error) {
	docs, err := fileReader(cmd).Read(paths...)
	if err != nil {
		return nil, err
	}
	return kinds.New(docs)
}

// completeFiles is the ValidArgsFunction of a command that takes PATH arguments.
func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
