package telemetry

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// The formats of the log.
const (
	FormatText = "text"
	FormatJSON = "json"
)

// LogOptions say how a process logs.
type LogOptions struct {
	Format string
	Debug  bool
}

// AddFlags gives a command the flags that set the options.
func (o *LogOptions) AddFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.Format, "log-format", FormatText, "`FORMAT` of the log on standard error: text or json")
	cmd.Flags().BoolVar(&o.Debug, "debug", false, "log in detail")
	_ = cmd.RegisterFlagCompletionFunc("log-format", // The flag was just added.
		cobra.FixedCompletions([]string{FormatText, FormatJSON}, cobra.ShellCompDirectiveNoFileComp))
}

// Handler returns the handler that writes the log to out.
func (o LogOptions) Handler(out io.Writer) (slog.Handler, error) {
	options := &slog.HandlerOptions{ReplaceAttr: normalize}
	if o.Debug {
		// This is verbosity 4. From 8 on, client-go logs bodies, and so Secrets.
		options.Level = slog.LevelDebug
	}
	switch o.Format {
	case FormatText:
		return slog.NewTextHandler(out, options), nil
	case FormatJSON:
		return slog.NewJSONHandler(out, options), nil
	}
	return nil, errors.Errorf("--log-format %q is unknown: use text or json", o.Format)
}

// Start returns the process's logger, and sends the libraries' logs to it.
func (o LogOptions) Start(out io.Writer) (logr.Logger, error) {
	handler, err := o.Handler(out)
	if err != nil {
		return logr.Logger{}, err
	}
	log := logr.FromSlogHandler(handler)
	slog.SetDefault(slog.New(handler))
	klog.SetLogger(log)
	ctrllog.SetLogger(log)
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(handler, slog.LevelError).Writer()))
	otel.SetLogger(logr.FromSlogHandler(messagesOnly{handler.WithAttrs([]slog.Attr{slog.String("logger", "traces")})}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		log.WithName("traces").Info("Cannot send traces", "error", err.Error())
	}))
	return log, nil
}

// normalize gives Tenon's lines and the libraries' the same keys and types, so
// that a log store can index them.
func normalize(_ []string, a slog.Attr) slog.Attr {
	if a.Key == "err" {
		a.Key = "error"
	}
	if kind := a.Value.Kind(); kind != slog.KindAny && kind != slog.KindDuration {
		return a
	}
	switch v := a.Value.Any().(type) {
	case slog.Level:
		if v < slog.LevelInfo {
			v = slog.LevelDebug // Not DEBUG+3.
		}
		return slog.String(a.Key, v.String())
	case error, fmt.Stringer:
		// The text handler would print an error's stack. Sprint survives a nil pointer.
		return slog.String(a.Key, fmt.Sprint(v))
	}
	return a
}

// messagesOnly drops each line's values. The SDK quotes a header that it cannot
// parse, which may be a token.
type messagesOnly struct{ slog.Handler }

func (h messagesOnly) Handle(ctx context.Context, r slog.Record) error {
	return h.Handler.Handle(ctx, slog.NewRecord(r.Time, r.Level, r.Message, r.PC))
}
