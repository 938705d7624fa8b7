package cli

import (
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/authoring/scaffold"
	"github.com/tenon-dev/tenon/internal/authoring/shorthand"
)

const xrdNewHelp = `Print an XRD with the claim kind KIND, the composite kind XKIND and a schema of the
fields. Each field is PATH:TYPE, and then any options, each after a colon.

Paths     name, db.size for a nested field, users[].name for a field of a list's
          items, status.url for a field of status
Types     string, integer, number, boolean, int-or-string, object,
          list:TYPE, map:TYPE
Options   required, optional, default=VALUE, example=VALUE, desc=TEXT, enum=A,B,
          min=N, max=N, multipleOf=N, minLength=N, maxLength=N, minItems=N,
          maxItems=N, pattern=REGEXP, format=NAME

With --out, write the XRD to a folder with a working Composition, an example and
a test. The exit code is 0, or 1 for any mistake, and then nothing is written.`

func newXRDNewCommand() *cobra.Command {
	var request scaffold.Request
	var dir string
	var force bool
	cmd := &cobra.Command{
		Use:   "new KIND --group GROUP [PATH:TYPE[:OPTION]...]...",
		Short: "Make an XRD from one line of fields",
		Long:  xrdNewHelp,
		Example: `  tenon xrd new Foo --group example.org name:string fav_number:integer

  tenon xrd new Database --group example.org --out database \
    size:enum=small,large:required storage.gb:integer:min=1:default=10 \
    users[].name:string:required 'status.host:string:desc=Where to connect'`,
		ValidArgsFunction: completeShorthand,
	}
	addXRDNameFlags(cmd, &request.Names)
	format := addFormatFlag(cmd, "yaml", "yaml", "json")
	cmd.Flags().StringVar(&request.Version, "version", scaffold.DefaultVersion, "the API version")
	cmd.Flags().StringVar(&request.Description, "description", "", "what the API is for")
	cmd.Flags().StringVar(&dir, "out", "", "write the XRD, a Composition, an example and a test to this folder")
	cmd.Flags().BoolVar(&force, "force", false, "with --out, replace files that exist")
	cmd.MarkFlagsMutuallyExclusive("out", "output")
	offerValues(cmd, "version", scaffold.DefaultVersion, "v1beta1", "v1")
	complete(cmd, cobra.NoFileCompletions, "description")
	_ = cmd.MarkFlagDirname("out") // The flag exists.

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("name the kind, as in: tenon xrd new Database --group example.org size:integer")
		case dir == "" && (force || cmd.Flags().Changed("out")):
			return errors.New("there is no folder to write to: give --out a name")
		}
		request.Kind, request.Fields = args[0], args[1:]
		d, err := scaffold.New(request)
		if err != nil {
			return err
		}
		if dir != "" {
			return writeStarter(cmd, d, dir, force)
		}
		m, err := layout.Definition(d.XRD, d.Order)
		if err != nil {
			return err
		}
		return printManifests(cmd, format, m)
	}
	return cmd
}

func writeStarter(cmd *cobra.Command, d authored.Definition, dir string, force bool) error {
	files, err := scaffold.Starter(d)
	if err != nil {
		return err
	}
	if err := scaffold.Write(dir, files, force); err != nil {
		return err
	}
	for _, f := range files {
		Stdout(cmd).Line("%s", filepath.Join(dir, f.Path))
	}
	hints := Stderr(cmd)
	hints.Line("\nNext, try:")
	hints.Command("tenon", "test", dir)
	hints.Command("tenon", "up", "--apply", dir)
	return nil
}

// completeShorthand offers the types after a path, and then the options.
func completeShorthand(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	done := typed[:strings.LastIndex(typed, ":")+1]
	if len(args) == 0 || done == "" {
		return nil, directive
	}
	words := shorthand.Options()
	if strings.Count(done, ":") == 1 || strings.HasSuffix(done, ":list:") || strings.HasSuffix(done, ":map:") {
		words = shorthand.Types()
	}
	var completions []string
	for _, word := range words {
		if strings.HasPrefix(done+word, typed) {
			completions = append(completions, done+word)
		}
	}
	return completions, directive
}
