package cli

import (
	"cmp"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

func newCatalogListCommand(f *catalogFlags) *cobra.Command {
	var format catalogFormat
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List everything that can be ordered in a namespace",
		Long: `List everything that can be ordered in a namespace: the claims of XRDs with their
classes or Compositions, and the services of brokers with their plans.

What you may not read is named in a warning, and the exit code is still 0.`,
		Example:           "  tenon catalog list -n shop",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: f.run(func(cmd *cobra.Command, c *ordering.Client, _ []string) error {
			services, err := c.List(cmd.Context())
			if err != nil {
				return err
			}
			warnUnread(cmd, c)
			switch {
			case format != "":
				return format.print(cmd, map[string]any{"services": append([]ordering.Service{}, services...), "unread": append([]string{}, c.Unread()...)})
			case len(services) == 0:
				printer{cmd.ErrOrStderr()}.line("Nothing can be ordered in this namespace.")
			default:
				printCatalogTable(cmd.OutOrStdout(), "", serviceRows(services))
			}
			return nil
		}),
	}
	format.add(cmd)
	return cmd
}

func serviceRows(services []ordering.Service) [][]string {
	rows := [][]string{{"SERVICE", "PLAN", "DEFAULT", "KIND", "BROKER", "DESCRIPTION"}}
	for _, s := range services {
		plans := s.Plans
		if len(plans) == 0 {
			plans = []ordering.Plan{{}}
		}
		for _, p := range plans {
			rows = append(rows, []string{s.Name, p.Name, yesIf(p.Default), s.Kind, s.Broker, firstLine(cmp.Or(p.Description, s.Description))})
		}
	}
	return rows
}

func yesIf(condition bool) string {
	if condition {
		return "yes"
	}
	return ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

// printCatalogTable puts a dash in empty cells, so that columns can be cut.
func printCatalogTable(w io.Writer, indent string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(oneLine(row[i]), "-")
		}
		printer{table}.line("%s%s", indent, strings.Join(row, "\t"))
	}
	_ = table.Flush() // The printer ignores a closed output too.
}
