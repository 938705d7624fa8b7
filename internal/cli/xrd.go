package cli

import "github.com/spf13/cobra"

func newXRDCommand() *cobra.Command { return &cobra.Command{Use: "xrd", Hidden: true} }
