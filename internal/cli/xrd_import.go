package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/authoring/scaffold"
)

func newXRDImportCommand() *cobra.Command {
	var names scaffold.Names
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Make an XRD from a CRD, or from example objects",
		Long: `Print an XRD for each CRD in the files. If there is none, infer an XRD for each
kind of object; their names and types are used, but none of their values. The
source's kind becomes the claim's. Whatever had to change is noted on stderr.

The exit code is 0, or 1 if a file cannot be read or gives no valid XRD.`,
		Example: `  tenon xrd import my-claim.yaml
  kubectl get crd certificates.cert-manager.io -o yaml | tenon xrd import - --group example.org`,
		Args:              needPaths,
		ValidArgsFunction: completeFiles,
	}
	addXRDNameFlags(cmd, &names)
	cmd.Flags().StringVar(&names.Kind, "kind", "", "the kind, if it is not the source's")
	offerValues(cmd, "kind")
	format := addManifestFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		docs, err := fileReader(cmd).Read(paths...)
		if err != nil {
			return err
		}
		imported, err := scaffold.Import(docs, names)
		if err != nil {
			return err
		}
		manifests := make([]layout.Manifest, len(imported))
		for i, im := range imported {
			remarkOn(cmd, im.Source, "Note", im.Notes)
			if manifests[i], err = layout.Definition(im.XRD, im.Order); err != nil {
				return err
			}
		}
		return format.print(cmd, manifests...)
	}
	return cmd
}
