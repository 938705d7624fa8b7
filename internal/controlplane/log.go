package controlplane

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc/grpclog"
	"gopkg.in/natefinch/lumberjack.v2"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	_ "github.com/tenon-dev/tenon/internal/controlplane/quietetcd" // Keeps the etcd client off standard error.
)

const maxLogMegabytes = 10

// OpenLog appends to a log file that only its owner can read. At 10 MB the file
// is set aside, in place of the one set aside before, and started again.
func OpenLog(path string) (io.WriteCloser, error) {
	log := &lumberjack.Logger{Filename: path, MaxSize: maxLogMegabytes, MaxBackups: 1}
	// The file opens at the first write; later writers ignore errors.
	if _, err := log.Write(nil); err != nil {
		return nil, errors.Wrapf(err, "cannot open %s", path)
	}
	return &closableLog{log: log}, nil
}

// A closableLog stays closed. Lumberjack would open its file again for a late
// line, recreating a directory that has been removed in the meantime.
type closableLog struct {
	mu     sync.Mutex
	log    *lumberjack.Logger
	closed bool
}

func (l *closableLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return len(p), nil
	}
	return l.log.Write(p)
}

func (l *closableLog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.log.Close()
}

// processLog receives what libraries log through process-wide loggers, and
// passes it to the newest running control plane.
var processLog logRouter

type logRouter struct {
	install sync.Once
	mu      sync.Mutex
	targets []logTarget
}

type logTarget struct {
	io.Writer
	path string
}

// captureLogs routes process-wide logging to log. The function that it returns
// ends that, and closes log.
func captureLogs(log io.WriteCloser, path string) func() {
	r := &processLog
	r.install.Do(r.installLoggers)

	target := logTarget{Writer: log, path: path}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.targets = append(r.targets, target)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.targets = slices.DeleteFunc(r.targets, func(t logTarget) bool { return t == target })
		_ = log.Close()
	}
}

func (r *logRouter) installLoggers() {
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(r)))
	klog.SetLoggerWithOptions(logger, klog.WriteKlogBuffer(func(line []byte) { _, _ = r.Write(line) }))
	klog.OsExit = r.exit
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, r))
}

func (r *logRouter) current() logTarget {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.targets) == 0 {
		return logTarget{Writer: io.Discard, path: logFile}
	}
	return r.targets[len(r.targets)-1]
}

func (r *logRouter) Write(p []byte) (int, error) { return r.current().Write(p) }

// exit keeps a library that ends the process from doing so without a word.
func (r *logRouter) exit(code int) {
	_, _ = fmt.Fprintf(os.Stderr, "The control plane met a fatal error: see %s\n", r.current().path)
	os.Exit(code)
}

// OnWrite is zap's hook for fatal entries.
func (r *logRouter) OnWrite(*zapcore.CheckedEntry, []zapcore.Field) { r.exit(1) }

func newZapLogger(w io.Writer) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(w), zap.WarnLevel), zap.WithFatalHook(&processLog))
}
