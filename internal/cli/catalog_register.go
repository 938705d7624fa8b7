package cli

import (
	"io"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

// maxRegisterInput bounds a password, a token and a CA bundle.
const maxRegisterInput = 1 << 20

type registerCommand struct {
	ordering.Registration
	wait                      waitFlags
	username, caFile          string
	passwordStdin, tokenStdin bool
}

func newCatalogRegisterCommand(f *catalogFlags) *cobra.Command {
	r := &registerCommand{}
	cmd := &cobra.Command{
		Use:   "register NAME --url URL",
		Short: "Add a broker, whose services every namespace can then order",
		Long: `Add a broker, whose services every namespace can then order.

Its credentials are in a Secret that you name, or come from standard input and
are put in the Secret NAME-broker-login of the namespace.` + catalogExitCodes,
		Example: `  tenon catalog register cloud --url https://broker.example.org --basic-secret ops/cloud --wait
  tenon catalog register cloud --url https://broker.example.org -n ops --username tenon ` +
			`--password-stdin < password.txt`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run(r.run),
	}
	set := cmd.Flags()
	set.StringVar(&r.URL, "url", "", "the broker's `URL`, without /v2")
	set.StringVar(&r.BasicSecret, "basic-secret", "", "`[NAMESPACE/]NAME` of a Secret with the keys username and password")
	set.StringVar(&r.BearerSecret, "bearer-secret", "", "`[NAMESPACE/]NAME` of a Secret with the key token")
	set.StringVar(&r.username, "username", "", "the `USER` that goes with --password-stdin")
	set.BoolVar(&r.passwordStdin, "password-stdin", false, "read the password from standard input")
	set.BoolVar(&r.tokenStdin, "token-stdin", false, "read a bearer token from standard input")
	set.StringVar(&r.caFile, "ca-file", "", "PEM `FILE` with the authorities to trust instead of the system's")
	set.DurationVar(&r.Relist, "relist", 0, "time between fetches of the catalog (default 24h)")
	set.StringArrayVar(&r.ClassRestrictions, "class-restriction", nil,
		"offer only the services that match a `SELECTOR`, such as spec.externalName=redis; repeatable")
	set.StringArrayVar(&r.PlanRestrictions, "plan-restriction", nil,
		"offer only the plans that match a `SELECTOR`, such as spec.free=true; repeatable")
	set.BoolVar(&r.Overwrite, "overwrite", false, "change the Broker if it exists, and fetch its catalog again")
	r.wait.add(cmd, "its catalog is fetched")
	_ = cmd.MarkFlagRequired("url") // The flag was just added.
	cmd.MarkFlagsMutuallyExclusive("basic-secret", "bearer-secret", "password-stdin", "token-stdin")
	cmd.MarkFlagsRequiredTogether("username", "password-stdin")
	return cmd
}

func (r *registerCommand) run(cmd *cobra.Command, c *ordering.Client, args []string) error {
	r.Name = args[0]
	if err := r.readLogin(cmd.InOrStdin()); err != nil {
		return err
	}
	if err := r.readCA(); err != nil {
		return err
	}
	broker, created, err := c.Register(cmd.Context(), r.Registration)
	if err != nil {
		return err
	}
	announce(cmd, map[bool]string{true: "created", false: "configured"}[created], broker)
	return r.wait.follow(cmd, c.AwaitReady, "is ready", broker)
}

func (r *registerCommand) readLogin(stdin io.Reader) error {
	if !r.passwordStdin && !r.tokenStdin {
		return nil
	}
	raw, err := readBounded(stdin, "standard input", maxRegisterInput)
	if err != nil {
		return err
	}
	secret := strings.TrimRight(string(raw), "\r\n")
	if secret == "" {
		return errors.New("standard input is empty: pipe the password or token into this command")
	}
	r.Login = map[string]string{"username": r.username, "password": secret}
	if r.tokenStdin {
		r.Login = map[string]string{"token": secret}
	}
	return nil
}

func (r *registerCommand) readCA() (err error) {
	if r.caFile == "" {
		return nil
	}
	r.CA, err = readBoundedFile(r.caFile, maxRegisterInput)
	return errors.Wrap(err, "--ca-file")
}
