package telemetry

import (
	"encoding/json"
	stdlog "log"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func TestEveryLibraryLogsJSON(t *testing.T) {
	var out strings.Builder
	log, err := LogOptions{Format: FormatJSON, Debug: true}.Start(&out)
	if err != nil {
		t.Fatal(err)
	}
	log.WithName("claim").Error(errors.New("no"), "ours", "wait", time.Second)
	log.V(1).Info("detail")
	log.V(8).Info("Response Body", "body", "hunter2")
	klog.ErrorS(errors.New("no"), "klog")
	ctrllog.Log.Info("runtime", "err", errors.New("no"))
	stdlog.Print("standard")

	var got []map[string]any
	for line := range strings.Lines(out.String()) {
		var entry map[string]any
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		delete(entry, "time")
		got = append(got, entry)
	}
	want := []map[string]any{
		{"level": "ERROR", "msg": "ours", "logger": "claim", "error": "no", "wait": "1s"},
		{"level": "DEBUG", "msg": "detail"},
		{"level": "ERROR", "msg": "klog", "error": "no"},
		{"level": "INFO", "msg": "runtime", "error": "no"},
		{"level": "INFO", "msg": "standard"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("lines (-want +got):\n%s", diff)
	}

	out.Reset()
	grpclog.Error("broken")
	if line := out.String(); !json.Valid([]byte(line)) || !strings.Contains(line, "broken") {
		t.Errorf("gRPC logged %q", line)
	}

	out.Reset()
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Bearer hunter2")
	newRecorder(t, Options{TraceEndpoint: startCollector(t).url}).Close()
	if text := out.String(); !strings.Contains(text, "parse headers") || strings.Contains(text, "hunter2") {
		t.Errorf("a malformed header must be reported, and not quoted:\n%s", text)
	}
}

func TestTextLog(t *testing.T) {
	var out strings.Builder
	handler, err := LogOptions{Format: FormatText}.Handler(&out)
	if err != nil {
		t.Fatal(err)
	}
	log := logr.FromSlogHandler(handler)
	log.V(1).Info("detail")
	log.Error(errors.New("no"), "failed")
	if _, got, _ := strings.Cut(out.String(), " "); got != "level=ERROR msg=failed error=no\n" {
		t.Errorf("logged %q", out.String())
	}
	if _, err := (LogOptions{Format: "yaml"}).Handler(&out); err == nil {
		t.Error("an unknown format was accepted")
	}
}
