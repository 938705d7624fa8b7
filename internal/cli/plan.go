package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/preview/plan"
)

// The exit codes of tenon plan are those of kubectl diff.
const (
	planDiffers = 1
	planFails   = 2
	// planLosesData is given only with --fail-on-data-loss.
	planLosesData = 3
)

// failedPlan keeps text from files and from the server to one line.
func failedPlan(err error) error { return exitWith(planFails, errors.New(OneLine(err.Error()))) }

type planOptions struct {
	cluster        clusterFlags
	functions      functionFlags
	paths          []string
	format         *formatFlag
	dryRunAll      bool
	trustNew       bool
	failOnDataLoss bool
	delete         bool
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan -f PATH...",
		Short: "Show what applying files would do to every claim in a cluster",
		Long: `Render each claim that changed Compositions, XRDs, classes, EnvironmentConfigs
or claims can reach, with and without them, and show what would be deleted,
created and updated. The API server tries the writes in dry runs. Nothing is changed.

A Provider, Configuration or Function with a new spec.package is pulled, with its
dependencies, and what it would install is planned too.

With access to one namespace only, or with --delete, the plan is partial. It has
the server's verdict, the claim's diff and its class's values, but no resources.

A PATH is a file, a folder, or - for standard input.

Exit codes, as for kubectl diff:
  0  no differences
  1  differences
  2  something would be refused or fail to render, or no plan could be made
  3  with --fail-on-data-loss, something that may hold data would be deleted or replaced,
     or the plan cannot rule that out`,
		Example: `  # See what an edit of a Composition would do
  tenon plan -f composition.yaml

  # See what an upgrade of a package would do
  tenon plan -f configuration.yaml

  # Write a comment for a pull request
  tenon plan -f platform/ -o markdown > plan.md

  # Stop a pipeline if data is at stake, and let harmless edits through
  tenon plan -f platform/ --fail-on-data-loss || test $? = 1

  # Render with a function's server that runs on this machine
  tenon plan -f composition.yaml --function function-kcl=localhost:9443`,
		ValidArgsFunction: completeFiles,
		RunE:              o.run,
	}
	o.cluster.addNamespaced(cmd)
	o.functions.add(cmd)
	AddExcludeFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "file or folder to plan, as `PATH`; repeatable")
	o.format = addFormatFlag(cmd, "text", "text", "json", "markdown")
	flags.BoolVar(&o.dryRunAll, "dry-run-all", false,
		fmt.Sprintf("dry-run every object, and not only %d of those that change alike", plan.DefaultSample))
	flags.BoolVar(&o.delete, "delete", false, "plan the deletion of the files' objects")
	flags.BoolVar(&o.trustNew, "trust-new-functions", false,
		"also start functions from repositories that the cluster runs none from; they can read its Secrets")
	flags.BoolVar(&o.failOnDataLoss, "fail-on-data-loss", false,
		"exit with 3 if something that may hold data would be deleted or replaced, at once or when a hold ends")
	// A fleet takes longer than one render.
	o.functions.timeout = 10 * time.Minute
	flags.Lookup("timeout").DefValue = o.functions.timeout.String()
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return failedPlan(err) })
	complete(cmd, completeFiles, "filename")
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command, more []string) error {
	p, err := o.plan(cmd, slices.Concat(o.paths, more))
	if err != nil {
		return failedPlan(err)
	}
	var out string
	switch o.format.value {
	case "json":
		out = p.JSON()
	case "markdown":
		out = p.Markdown()
	default:
		out = p.Text(Stdout(cmd).colour())
	}
	if err := Stdout(cmd).write(out); err != nil {
		return failedPlan(err)
	}
	switch {
	case p.Fails():
		return failedPlan(errors.New("the files would not apply cleanly"))
	case o.failOnDataLoss && p.DataLoss > 0:
		return exitWith(planLosesData,
			errors.Errorf("the files would delete or replace %s that may hold data", text.Count(p.DataLoss, "object")))
	case o.failOnDataLoss && p.MayLoseData:
		return exitWith(planLosesData,
			errors.New("the plan cannot rule out the loss of data: it does not know what becomes of some existing resources"))
	case p.Differs():
		return exitSilently(cmd, planDiffers)
	}
	return nil
}

func (o *planOptions) plan(cmd *cobra.Command, paths []string) (*plan.Plan, error) {
	if len(paths) == 0 {
		return nil, errors.New("name at least one file or folder with -f, or - for standard input")
	}
	options := plan.Options{Sample: plan.DefaultSample, TrustNewFunctions: o.trustNew, Delete: o.delete}
	if o.dryRunAll {
		options.Sample = 0
	}
	if err := o.functions.fill(cmd, &options.Functions); err != nil {
		return nil, err
	}
	defer o.functions.stop(cmd)
	options.Registry = o.functions.launcher.Registry
	docs, skipped, err := ReadToApply(cmd, paths)
	if err != nil {
		return nil, err
	}
	cfg, namespace, err := o.cluster.load()
	if err != nil {
		return nil, err
	}
	options.Namespace = namespace
	if _, ok := Stderr(cmd).terminal(); ok {
		bar := &progressBar{w: cmd.ErrOrStderr()}
		options.Progress = bar.show
		defer bar.draw("")
	}
	ctx, cancel := o.functions.launcher.WithTimeout(cmd.Context(), o.functions.timeout)
	defer cancel()
	p, err := plan.Make(ctx, cfg, docs, options)
	if err != nil {
		return nil, err
	}
	for _, note := range skipped {
		p.Skipped = append(p.Skipped, plan.Skipped{File: note.File, Line: note.Line, Message: note.Cause})
	}
	return p, nil
}

// A progressBar redraws one line of a terminal.
type progressBar struct {
	w io.Writer
	// drawn is the bar as it was last drawn, without the count.
	drawn string
}

func (b *progressBar) show(stage string, done, total int) {
	const width = 30
	filled := width * done / total
	if bar := stage + " [" + strings.Repeat("#", filled) + strings.Repeat(" ", width-filled) + "]"; bar != b.drawn {
		b.drawn = bar
		b.draw(fmt.Sprintf("%s %d/%d", bar, done, total))
	}
}

func (b *progressBar) draw(line string) { _, _ = fmt.Fprint(b.w, "\r\x1b[K"+line) }
