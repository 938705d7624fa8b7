package cli

import "github.com/spf13/cobra"

func newCatalogCommand() *cobra.Command { return &cobra.Command{Use: "catalog", Hidden: true} }
