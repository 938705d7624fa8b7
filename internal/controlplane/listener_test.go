package controlplane

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apiserver/pkg/server"
)

func TestPortIsFreedUnderAServerThatStillDrains(t *testing.T) {
	portPath := filepath.Join(t.TempDir(), portFile)
	first, err := listen(portPath)
	must(t, err)
	drained := make(chan struct{})
	stopped, deaf, err := server.RunServer(&http.Server{ReadHeaderTimeout: time.Second}, lend(first), time.Second, drained)
	must(t, err)

	must(t, first.Close())
	second, err := listen(portPath)
	must(t, err)
	if portOf(second) != portOf(first) {
		t.Errorf("got port %d, want %d again", portOf(second), portOf(first))
	}
	must(t, second.Close())
	select {
	case <-deaf:
		t.Error("the server saw its listener close, at which it panics")
	case <-time.After(100 * time.Millisecond):
	}
	close(drained)
	<-deaf
	<-stopped
}
