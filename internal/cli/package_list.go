package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/kube/pkgctl"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// A packageRow is what `tenon package list` says of one package.
type packageRow struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Package string `json:"package"`
	// Version is the tag or the digest that is in effect, which need not be that of Package.
	Version    string   `json:"version,omitempty"`
	Installed  string   `json:"installed"`
	Healthy    string   `json:"healthy"`
	Automatic  bool     `json:"automatic"`
	RequiredBy []string `json:"requiredBy,omitempty"`
	Cause      string   `json:"cause,omitempty"`
}

func newPackageListCommand() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the packages in a cluster",
		Long: `List the Providers, Configurations and Functions in a cluster, with the version of each
that is in effect. An automatic package is one that Tenon installed as a dependency.
For a package that is not installed or not healthy, the cause follows the table.`,
		Example: `  tenon package list
  tenon package list -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cluster.add(cmd)
	format := addFormatFlag(cmd, "text", "text", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, _, err := cluster.connect()
		if err != nil {
			return err
		}
		packages, err := pkgctl.List(cmd.Context(), client)
		if err != nil {
			return err
		}
		rows := make([]packageRow, len(packages))
		for i, p := range packages {
			rows[i] = rowOfPackage(p)
		}
		switch {
		case format.value == "json":
			return Stdout(cmd).writeJSON(rows)
		case format.value == "yaml":
			return Stdout(cmd).writeYAML(rows)
		case len(rows) == 0:
			Stderr(cmd).Line("There are no packages. Add one with tenon package install.")
		default:
			Stdout(cmd).packages(rows)
		}
		return nil
	}
	return cmd
}

func rowOfPackage(p *pkgctl.Package) packageRow {
	row := packageRow{
		Kind: p.Kind, Name: p.Name, Package: p.Spec.Package, Automatic: p.Status.Automatic, RequiredBy: p.Status.RequiredBy,
		Installed: string(p.Condition(pkgv1.TypeInstalled).Status), Healthy: string(p.Condition(pkgv1.TypeHealthy).Status),
		Cause: p.Cause(),
	}
	if ref, err := xpkg.ParseReference(p.InEffect()); err == nil {
		row.Version = cmp.Or(ref.Tag, ref.Digest)
	}
	return row
}

// shortDigest is the length of sha256: and twelve digits.
const shortDigest = 19

func (p Printer) packages(rows []packageRow) {
	p.Table(func(table Printer) {
		table.Line("KIND\tNAME\tVERSION\tINSTALLED\tHEALTHY\tAUTOMATIC\tREQUIRED BY")
		for _, r := range rows {
			if strings.Contains(r.Version, ":") {
				r.Version = r.Version[:min(len(r.Version), shortDigest)]
			}
			automatic := "no"
			if r.Automatic {
				automatic = "yes"
			}
			table.Line("%s\t%s\t%s\t%s\t%s\t%s\t%s", r.Kind, r.Name, cmp.Or(r.Version, "-"), OneLine(r.Installed),
				OneLine(r.Healthy), automatic, cmp.Or(OneLine(strings.Join(r.RequiredBy, ", ")), "-"))
		}
	})
	gap := "\n"
	for _, r := range rows {
		if r.Cause != "" {
			p.Line("%s%s %s: %s", gap, r.Kind, r.Name, OneLine(r.Cause))
			gap = ""
		}
	}
}
