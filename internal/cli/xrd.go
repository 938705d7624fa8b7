package cli

import (
	"os"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/authoring/scaffold"
)

func newXRDCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "xrd",
		Aliases: []string{"xrds"},
		Short:   "Write, import and document XRDs",
		Long: `Write, import and document CompositeResourceDefinitions (XRDs). An XRD defines
an API: the kinds of a claim and its composite, and their schema. Files need no cluster.`,
		Example: `  tenon xrd new Database --group example.org size:integer:default=10
  tenon xrd docs definition.yaml`,
	}
	cmd.AddCommand(newXRDNewCommand(), newXRDImportCommand(), newXRDCRDsCommand(), newXRDDocsCommand())
	return refuseUnknownCommands(cmd)
}

// An xrdDocument is an XRD, and where it was read from.
type xrdDocument struct {
	authored.Definition
	// source names the document, or the kind in the cluster.
	source string
}

func readXRDs(cmd *cobra.Command, paths []string) ([]xrdDocument, error) {
	files, err := readFiles(cmd, paths)
	if err != nil {
		return nil, err
	}
	if len(files.XRDs) == 0 {
		return nil, errors.Errorf("there is no CompositeResourceDefinition in %s: "+
			"tenon xrd new or tenon xrd import makes one", strings.Join(paths, ", "))
	}
	xrds := make([]xrdDocument, len(files.XRDs))
	for i, x := range files.XRDs {
		order := layout.OrderOf(x.Syntax()).Fields()
		xrds[i] = xrdDocument{authored.Definition{XRD: x.Value, Order: order}, x.String()}
	}
	return xrds, nil
}

// kindPattern matches what kubectl takes for a kind. fileSuffix matches the names of manifests, which it also would.
var (
	kindPattern = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9.]*$`)
	fileSuffix  = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)
)

// namesKind reports whether an argument is to be looked up in the cluster. A file or folder of its name wins.
func namesKind(arg string) bool {
	_, err := os.Lstat(arg)
	return err != nil && kindPattern.MatchString(arg) && !fileSuffix.MatchString(arg)
}

// findXRDs is readXRDs for arguments that may also name kinds of the cluster.
func (f *clusterFlags) findXRDs(cmd *cobra.Command, args []string) (xrds []xrdDocument, err error) {
	var paths, words []string
	for _, arg := range args {
		if namesKind(arg) {
			words = append(words, arg)
		} else {
			paths = append(paths, arg)
		}
	}
	if len(paths) > 0 {
		if xrds, err = readXRDs(cmd, paths); err != nil {
			return nil, err
		}
	}
	for _, word := range words {
		x, err := f.publishedXRD(cmd, word)
		if err != nil {
			return nil, errors.Wrapf(err, "%s is not a file or folder, so it is taken for a kind", word)
		}
		xrds = append(xrds, x)
	}
	return xrds, nil
}

func (f *clusterFlags) publishedXRD(cmd *cobra.Command, word string) (xrdDocument, error) {
	client, _, err := f.connect()
	if err != nil {
		return xrdDocument{}, err
	}
	kind, err := client.Resolve(cmd.Context(), word, Stderr(cmd).Warn)
	if err != nil {
		return xrdDocument{}, err
	}
	def, err := client.PublishedDefinition(cmd.Context(), kind)
	return xrdDocument{authored.Definition{XRD: def}, "kind " + kind.Name}, err
}

// needPathsOrKinds is the Args of a command that uses findXRDs.
func needPathsOrKinds(cmd *cobra.Command, args []string) error {
	if err := needPaths(cmd, args); err != nil {
		return errors.Errorf("%s, or a kind that tenon catalog list shows", err)
	}
	return nil
}

func addXRDNameFlags(cmd *cobra.Command, n *scaffold.Names) {
	cmd.Flags().StringVar(&n.Group, "group", "", "the API group, such as example.org")
	cmd.Flags().StringVar(&n.Plural, "plural", "", "the kind's plural, in lower case, if it is not the English one")
	cmd.Flags().StringVar((*string)(&n.Scope), "scope", "LegacyCluster",
		"LegacyCluster for a claim and a composite; Namespaced or Cluster for a composite alone")
	offerValues(cmd, "scope", scaffold.Scopes()...)
	complete(cmd, cobra.NoFileCompletions, "group", "plural")
}

// printManifests writes manifests as kubectl does: a stream of YAML, or a List in JSON.
func printManifests(cmd *cobra.Command, format *formatFlag, manifests ...layout.Manifest) error {
	var texts []string
	var objects []map[string]any
	for _, m := range manifests {
		texts, objects = append(texts, string(m.YAML)), append(objects, m.Object)
	}
	switch {
	case format.value == "yaml":
		return Stdout(cmd).write(strings.Join(texts, "---\n"))
	case len(objects) == 1:
		return Stdout(cmd).writeJSON(objects[0])
	}
	return Stdout(cmd).writeJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
}

// printRemarks writes notes or warnings about a document to stderr.
func printRemarks(cmd *cobra.Command, source, label string, remarks []string) {
	for _, remark := range remarks {
		Stderr(cmd).Line("%s: %s: %s", label, OneLine(source), OneLine(remark))
	}
}
