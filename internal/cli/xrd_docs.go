package cli

import (
	"io"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/reference"
)

func newXRDDocsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "docs PATH...",
		Aliases: []string{"doc"},
		Short:   "Print a Markdown reference of an API, for app teams",
		Long: `Print a Markdown reference of each XRD in the files: an example, and the fields of
each served version with their types, defaults and limits.

The exit code is 0, or 1 if a file cannot be read or an XRD is invalid.`,
		Example:           "  tenon xrd docs definition.yaml > README.md",
		Args:              needPaths,
		ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			xrds, err := readXRDs(cmd, paths)
			if err != nil {
				return err
			}
			pages := make([]string, len(xrds))
			for i, x := range xrds {
				if pages[i], err = reference.Markdown(x.Definition); err != nil {
					return errors.Wrap(err, x.doc.String())
				}
			}
			_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(pages, "\n"))
			return errors.Wrap(err, "cannot write the output")
		},
	}
}
