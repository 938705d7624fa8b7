package cli

import (
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

func newCatalogDescribeCommand(f *catalogFlags) *cobra.Command {
	var broker, plan string
	var format catalogFormat
	cmd := &cobra.Command{
		Use:               "describe SERVICE",
		Short:             "Show a service's plans and parameters",
		Example:           "  tenon catalog describe redis --plan small",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: f.completeServices(func(s ordering.Service) string { return s.Name }),
		RunE: f.run(func(cmd *cobra.Command, c *ordering.Client, args []string) error {
			s, err := c.Find(cmd.Context(), args[0], broker)
			if err != nil {
				return err
			}
			if plan != "" {
				p, err := s.Plan(plan)
				if err != nil {
					return err
				}
				s.Plans = []ordering.Plan{p}
			}
			warnUnread(cmd, c)
			if format != "" {
				return format.print(cmd, s)
			}
			printer{cmd.OutOrStdout()}.service(s)
			return nil
		}),
	}
	f.addChoiceFlags(cmd, &broker, &plan, func(args []string) string { return strings.Join(args, "") })
	format.add(cmd)
	return cmd
}

func (p printer) service(s ordering.Service) {
	printCatalogTable(p.w, "", slices.DeleteFunc([][]string{
		{"Service:", s.Name}, {"Description:", s.Description}, {"Broker:", s.Broker},
		{"Creates:", s.Kind + " (" + s.APIVersion + ")"}, {"Tags:", strings.Join(s.Tags, ", ")},
	}, func(row []string) bool { return row[1] == "" }))

	if len(s.Plans) > 0 {
		p.line("\nPlans:")
		rows := [][]string{{"NAME", "DEFAULT", "DESCRIPTION"}}
		for _, plan := range s.Plans {
			rows = append(rows, []string{plan.Name, yesIf(plan.Default), plan.Description})
		}
		printCatalogTable(p.w, "  ", rows)
	}

	var first ordering.Plan
	if len(s.Plans) > 0 {
		first = s.Plans[0]
	}
	if !slices.ContainsFunc(s.Plans, func(plan ordering.Plan) bool { return !reflect.DeepEqual(plan.Schema, first.Schema) }) {
		p.parameters("Parameters", s.SchemaOf(first))
		return
	}
	for _, plan := range s.Plans {
		p.parameters("Parameters of "+oneLine(plan.Name), s.SchemaOf(plan))
	}
}

func (p printer) parameters(heading string, schema map[string]any) {
	fields := ordering.Fields(schema)
	if len(fields) == 0 {
		p.line("\n%s: none are described", heading)
		return
	}
	p.line("\n%s:", heading)
	rows := [][]string{{"NAME", "TYPE", "REQUIRED", "DEFAULT", "DESCRIPTION"}}
	for _, f := range fields {
		rows = append(rows, []string{f.Path, f.Type, yesIf(f.Required), f.Default, f.Description})
	}
	printCatalogTable(p.w, "  ", rows)
}
