package cli

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/comptest"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// notRun is for tests that could not be run, as opposed to failed ones.
func notRun(err error) error { return exitWith(2, err) }

type testCommand struct {
	functions      functionFlags
	update         bool
	pattern, junit string
	format         *formatFlag
}

func newTestCommand() *cobra.Command {
	t := &testCommand{}
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the tests of Compositions",
		Long: `Run each CompositionTest in the files and folders, or in standard input for -.
A case renders a claim or composite as tenon render does, among the other
documents, and compares the result with expected fields or with a snapshot.

The exit code is 0 if every case passed, 1 if any failed, and 2 if there are no
tests, or a test or a flag is malformed. --timeout is for each case.`,
		Example: `  tenon test examples/quickstart
  tenon test . --run database/large --update
  tenon test . --junit report.xml`,
		Args:              func(cmd *cobra.Command, args []string) error { return notRun(needPaths(cmd, args)) },
		ValidArgsFunction: completeFiles,
		RunE:              t.run,
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return notRun(err) })
	cmd.Flags().BoolVar(&t.update, "update", false, "write the snapshots instead of comparing them")
	cmd.Flags().StringVar(&t.pattern, "run", "", "run only the cases whose name, as TEST/CASE, matches this `REGEXP`")
	t.format = addFormatFlag(cmd, "text", "text", "junit")
	cmd.Flags().StringVar(&t.junit, "junit", "", "also write a JUnit report to `FILE`")
	t.functions.add(cmd)
	AddExcludeFlag(cmd)
	complete(cmd, completeCases, "run")
	_ = cmd.MarkFlagFilename("junit", "xml")
	return cmd
}

func completeCases(_ *cobra.Command, paths []string, _ string) ([]string, cobra.ShellCompDirective) {
	docs, _ := manifest.Lenient.Read(paths...) // Without documents, Load fails.
	suite, err := comptest.Load(docs, render.Options{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer suite.Close()
	return suite.Names(), cobra.ShellCompDirectiveNoFileComp
}

func (t *testCommand) run(cmd *cobra.Command, paths []string) error {
	suite, err := t.load(cmd, paths)
	if err != nil {
		return notRun(err)
	}
	defer t.functions.stop(cmd)
	defer suite.Close()

	out := Stdout(cmd)
	if t.format.value == "junit" {
		out = Printer{io.Discard}
	}
	var results []comptest.Result
	failed := 0
	for result := range suite.Run(cmd.Context(), comptest.Options{Update: t.update, Timeout: t.functions.timeout}) {
		out.testResult(result)
		if results = append(results, result); len(result.Failures) > 0 {
			failed++
		}
	}
	out.Line("%d passed, %d failed", len(results)-failed, failed)
	if err := t.report(cmd, results); err != nil || failed == 0 {
		return notRun(err)
	}
	return errors.Errorf("%d of %s failed", failed, text.Count(len(results), "case"))
}

func (t *testCommand) load(cmd *cobra.Command, paths []string) (*comptest.Suite, error) {
	pattern, err := regexp.Compile(t.pattern)
	if err != nil {
		return nil, errors.Wrap(err, "--run")
	}
	var options render.Options
	if err := t.functions.fill(cmd, &options); err != nil {
		return nil, err
	}
	docs, err := platformReader(cmd).Read(paths...)
	if err != nil {
		return nil, err
	}
	suite, err := comptest.Load(docs, options)
	if err != nil {
		return nil, err
	}
	if err := suite.Keep(pattern); err != nil {
		suite.Close()
		return nil, err
	}
	return suite, nil
}

func (t *testCommand) report(cmd *cobra.Command, results []comptest.Result) error {
	if t.format.value == "junit" {
		if err := comptest.WriteJUnit(cmd.OutOrStdout(), results); err != nil {
			return err
		}
	}
	if t.junit == "" {
		return nil
	}
	var report bytes.Buffer
	if err := comptest.WriteJUnit(&report, results); err != nil {
		return err
	}
	return errors.Wrap(os.WriteFile(t.junit, report.Bytes(), 0o644), "--junit") //nolint:gosec // A report for CI to read.
}

func (p Printer) testResult(r comptest.Result) {
	name := OneLine(r.Test + "/" + r.Case)
	switch {
	case len(r.Failures) > 0:
		p.Line("FAIL  %s (%s:%d)", name, r.File, r.Line)
	case r.Updated != "":
		p.Line("ok    %s (wrote %s)", name, OneLine(r.Updated))
	default:
		p.Line("ok    %s", name)
	}
	for _, failure := range r.Failures {
		indent := "      "
		for line := range strings.Lines(failure) {
			p.Line("%s%s", indent, OneLine(line))
			indent = "        "
		}
	}
}
