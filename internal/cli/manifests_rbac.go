package cli

import (
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/rbac"
)

// addRBACFlags adds --rbac-for to a command. If that flag is given, run prints
// the roles and reports that it has handled the command. The roles reach the
// engine by a label, so they are the same for every namespace.
func addRBACFlags(cmd *cobra.Command) (run func() (handled bool, err error)) {
	const name = "rbac-for"
	var paths []string
	cmd.Flags().StringArrayVar(&paths, name, nil, "print only the roles for the Compositions and XRDs in the file or folder at `PATH`, or standard input for -; repeatable")
	_ = cmd.RegisterFlagCompletionFunc(name, completeFiles) // The flag exists.
	return func() (bool, error) {
		if len(paths) == 0 {
			return false, nil
		}
		return true, printRolesFor(cmd, paths)
	}
}

func printRolesFor(cmd *cobra.Command, paths []string) error {
	read, err := readFiles(cmd, paths)
	if err != nil {
		return err
	}
	if len(read.XRDs)+len(read.Compositions) == 0 {
		return errors.Errorf("there is no Composition or XRD in %s", strings.Join(paths, ", "))
	}
	files := rbac.Files{Function: read.Function}
	for _, xrd := range read.XRDs {
		files.XRDs = append(files.XRDs, xrd.Value)
	}
	for _, comp := range read.Compositions {
		files.Compositions = append(files.Compositions, comp.Value)
	}
	for _, crd := range read.CRDs {
		files.CRDs = append(files.CRDs, crd.Object.Object)
	}
	roles, warnings, err := rbac.For(files)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		printer{cmd.ErrOrStderr()}.line("Warning: %s", warning)
	}
	for i := range roles {
		text, err := yaml.Marshal(&roles[i])
		if err == nil {
			_, err = cmd.OutOrStdout().Write(append([]byte("---\n"), text...))
		}
		if err != nil {
			return errors.Wrapf(err, "cannot print ClusterRole %s", roles[i].Name)
		}
	}
	return nil
}
