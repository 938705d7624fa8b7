package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

func newXRDCRDsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "crds PATH...",
		Aliases: []string{"crd"},
		Short:   "Print the CRDs that the engine would generate",
		Long: `Print the CRDs of each XRD in the files: its composite's, its claim's and its
classes'. A part of a schema that is left out of them is a warning on stderr.

The exit code is 0, or 1 if a file cannot be read or an XRD is invalid.`,
		Example:           "  tenon xrd crds definition.yaml",
		Args:              needPaths,
		ValidArgsFunction: completeFiles,
	}
	format := addManifestFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		xrds, err := readXRDs(cmd, paths)
		if err != nil {
			return err
		}
		var manifests []layout.Manifest
		for _, x := range xrds {
			crds, warnings, err := authored.CRDs(x.XRD)
			if err != nil {
				return errors.Wrap(err, x.doc.String())
			}
			remarkOn(cmd, x.doc, "Warning", warnings)
			for _, crd := range crds {
				m, err := layout.Definition(crd, layout.ObjectOrder(x.Order))
				if err != nil {
					return err
				}
				manifests = append(manifests, m)
			}
		}
		return format.print(cmd, manifests...)
	}
	return cmd
}
