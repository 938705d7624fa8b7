package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/preview/validate"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

type validateOptions struct {
	format       *formatFlag
	namespace    string
	strict, pull bool
	registry     registryFlags
}

func newValidateCommand() *cobra.Command {
	var o validateOptions
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check XRDs, Compositions, classes, policies and claims, with no cluster",
		Long: `Check files with the API server's own code, and each patch's paths and types
against the XRD, Kubernetes' kinds and any CRDs among the files.

A PATH is a file, a folder, or - for standard input, in any order. Every finding
is reported, as FILE:LINE:COLUMN: SEVERITY: FIELD: MESSAGE.

Exit codes:
  0  no errors
  1  errors, or with --strict, warnings
  2  the command line is wrong`,
		Example: `  # Check an API and its example claim
  tenon validate examples/quickstart

  # Check patches against a provider's CRDs too, and fail on warnings
  tenon validate apis/ provider-crds/ --strict

  # Take those CRDs from the packages that Provider manifests or a crossplane.yaml name
  tenon validate apis/ providers.yaml --pull

  # Check what another tool renders, for a program to read
  helm template ./chart | tenon validate - -o json`,
		ValidArgsFunction: completeFiles,
		RunE:              o.run,
	}
	o.format = addFormatFlag(cmd, "text", "text", "json")
	cmd.Flags().StringVarP(&o.namespace, "namespace", "n", "", "namespace of the objects that name none")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&o.pull, "pull", false, "check against the kinds of the packages that the files name")
	o.registry.add(cmd)
	AddExcludeFlag(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitWith(2, err) })
	complete(cmd, cobra.NoFileCompletions, "namespace")
	return cmd
}

func (o *validateOptions) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return exitWith(2, errors.New("name at least one file or folder, or - for standard input"))
	}
	var packages *xpkg.Client
	if o.pull {
		var err error
		if packages, err = o.registry.client(cmd); err != nil {
			return exitWith(2, err)
		}
	}
	result := validate.Files(cmd.Context(), fileReader(cmd), paths, o.namespace, packages)
	if result.Objects == 0 && result.Errors == 0 {
		return errors.New("there is no Kubernetes object to check: the input is empty, or holds only other documents")
	}
	if err := o.print(Stdout(cmd), result); err != nil {
		return err
	}
	if result.Errors > 0 || o.strict && result.Warnings > 0 {
		return exitSilently(cmd, 1)
	}
	return nil
}

func (o *validateOptions) print(p Printer, result validate.Result) error {
	if o.format.value == "json" {
		return p.writeJSON(result)
	}
	for _, f := range result.Findings {
		p.Line("%s", f.Text(p.colour()))
	}
	p.Line("%s: %s, %s",
		text.Count(result.Objects, "object"), text.Count(result.Errors, "error"), text.Count(result.Warnings, "warning"))
	return nil
}
