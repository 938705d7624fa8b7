package cli

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/authoring/scaffold"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func newXRDCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "xrd",
		Aliases: []string{"xrds"},
		Short:   "Write, import and document XRDs, with no cluster",
		Example: `  tenon xrd new Database --group example.org size:integer:default=10
  tenon xrd docs definition.yaml`,
		// Without these, a mistyped command would print the help and succeed.
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return errors.Errorf("unknown command %q: did you mean %q?", args[0], near[0])
			}
			return errors.Errorf("unknown command %q: use new, import, crds or docs", args[0])
		},
	}
	cmd.AddCommand(newXRDNewCommand(), newXRDImportCommand(), newXRDCRDsCommand(), newXRDDocsCommand())
	return cmd
}

// A writtenXRD is an XRD, and the document that it was read from.
type writtenXRD struct {
	authored.Definition
	doc manifest.Document
}

func readXRDs(cmd *cobra.Command, paths []string) ([]writtenXRD, error) {
	files, err := readFiles(cmd, paths)
	if err != nil {
		return nil, err
	}
	if len(files.XRDs) == 0 {
		return nil, errors.Errorf("there is no CompositeResourceDefinition in %s: tenon xrd new or tenon xrd import makes one", strings.Join(paths, ", "))
	}
	xrds := make([]writtenXRD, len(files.XRDs))
	for i, x := range files.XRDs {
		xrds[i] = writtenXRD{authored.Definition{XRD: x.Value, Order: layout.OrderOf(x.Syntax()).Fields()}, x.Document}
	}
	return xrds, nil
}

func addXRDNameFlags(cmd *cobra.Command, n *scaffold.Names) {
	cmd.Flags().StringVar(&n.Group, "group", "", "the API group, such as example.org")
	cmd.Flags().StringVar(&n.Plural, "plural", "", "the kind's plural, in lower case, if it is not the English one")
	cmd.Flags().StringVar((*string)(&n.Scope), "scope", "LegacyCluster", "LegacyCluster for a claim and a composite; Namespaced or Cluster for a composite alone")
	offerValues(cmd, "scope", scaffold.Scopes()...)
	offerValues(cmd, "group")
	offerValues(cmd, "plural")
}

// offerValues completes a flag with these values, and never with file names.
func offerValues(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// A manifestFormat is the value of --output for a command that prints manifests.
type manifestFormat string

func addManifestFormat(cmd *cobra.Command) *manifestFormat {
	format := manifestFormat("yaml")
	cmd.Flags().VarP(&format, "output", "o", "yaml or json")
	offerValues(cmd, "output", "yaml", "json")
	return &format
}

func (f *manifestFormat) String() string { return string(*f) }
func (f *manifestFormat) Type() string   { return "format" }

func (f *manifestFormat) Set(value string) error {
	if value != "yaml" && value != "json" {
		return errors.New("use yaml or json")
	}
	*f = manifestFormat(value)
	return nil
}

// print writes several manifests as kubectl does: a stream of YAML, or a List in JSON.
func (f *manifestFormat) print(cmd *cobra.Command, manifests ...layout.Manifest) error {
	var texts [][]byte
	var objects []map[string]any
	for _, m := range manifests {
		texts, objects = append(texts, m.YAML), append(objects, m.Object)
	}
	if *f == "yaml" {
		_, err := cmd.OutOrStdout().Write(bytes.Join(texts, []byte("---\n")))
		return errors.Wrap(err, "cannot write the output")
	}
	document := map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}
	if len(objects) == 1 {
		document = objects[0]
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return errors.Wrap(encoder.Encode(document), "cannot write the output")
}

// remarkOn writes diagnostics about a document.
func remarkOn(cmd *cobra.Command, doc manifest.Document, lead string, remarks []string) {
	for _, remark := range remarks {
		printer{cmd.ErrOrStderr()}.line("%s: %s: %s", lead, oneLine(doc.String()), oneLine(remark))
	}
}
