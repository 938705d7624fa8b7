package cli

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

// waitFlags are --wait and --timeout.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (w *waitFlags) add(cmd *cobra.Command, until string) {
	cmd.Flags().BoolVar(&w.wait, "wait", false, "wait until "+until+", showing progress")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 30*time.Minute, "how long to wait; implies --wait")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if w.timeout <= 0 {
			return errors.Errorf("--timeout %s leaves no time: give a duration such as 5m", w.timeout)
		}
		w.wait = w.wait || cmd.Flags().Changed("timeout") && !cmd.Flags().Changed("wait")
		return nil
	}
}

type awaiter func(context.Context, ordering.Object, ordering.Wait) error

// follow waits for the objects, if it was asked to, all within the one timeout.
func (w *waitFlags) follow(cmd *cobra.Command, await awaiter, outcome string, objects ...ordering.Object) error {
	if !w.wait {
		return nil
	}
	progress, deadline := Stderr(cmd), time.Now().Add(w.timeout)
	report := func(o ordering.Object, cause string) { progress.Line("%s: %s", o, OneLine(cause)) }
	for _, o := range objects {
		if err := await(cmd.Context(), o, ordering.Wait{Timeout: time.Until(deadline), Report: report}); err != nil {
			return err
		}
		progress.Line("%s %s", o, outcome)
	}
	return nil
}

// parameterFlags give an order its parameters.
type parameterFlags struct {
	ordering.Parameters
	file string
}

func (p *parameterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&p.Pairs, "param", "p", nil, "set a parameter, as `PATH=VALUE`; repeatable")
	cmd.Flags().StringVar(&p.file, "params-file", "",
		"read parameters from a YAML or JSON `FILE`, or standard input for -")
	cmd.Flags().StringArrayVar(&p.Secrets, "params-secret", nil,
		"have the broker get the parameters in a Secret's `NAME/KEY`, a JSON object; repeatable")
	_ = cmd.MarkFlagFilename("params-file", "yaml", "yml", "json") // The flag was just added.
}

func (p *parameterFlags) read(cmd *cobra.Command) (_ ordering.Parameters, err error) {
	if p.file != "" {
		p.Values, err = fileReader(cmd).ReadFields(p.file)
	}
	return p.Parameters, err
}

// announce prints what was done to each object, as kubectl does.
func announce(cmd *cobra.Command, verb string, objects ...ordering.Object) {
	for _, o := range objects {
		Stdout(cmd).Line("%s %s", o, verb)
	}
}
