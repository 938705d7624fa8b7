package controlplane

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/kubernetes/scheme"
)

// The etcd client's logger is built when the program starts, so only another
// process can see what it prints.
func TestEtcdClientPrintsNothing(t *testing.T) {
	t.Parallel()
	const asChild = "TENON_TEST_AS_CHILD"
	if os.Getenv(asChild) != "" {
		sendCancelledRequest(t)
		return
	}
	var stderr strings.Builder
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env, child.Stderr = append(os.Environ(), asChild+"=1"), &stderr
	if out, err := child.Output(); err != nil || stderr.Len() > 0 {
		t.Errorf("got %v, want success and nothing on standard error:\n%s%s", err, out, &stderr)
	}
}

// sendCancelledRequest uses the API server's own way to etcd.
func sendCancelledRequest(t *testing.T) {
	t.Helper()
	dir, err := openStateDir(t.TempDir())
	must(t, err)
	cp := &ControlPlane{dir: dir, done: make(chan struct{})}
	defer cp.Stop()
	log, err := OpenLog(cp.LogPath())
	must(t, err)
	cp.onStop(captureLogs(log, cp.LogPath()))
	endpoint, err := cp.startEtcd(t.Context(), log, true)
	must(t, err)

	cfg := storagebackend.NewDefaultConfig("/registry", scheme.Codecs.LegacyCodec(corev1.SchemeGroupVersion))
	cfg.Transport.ServerList = []string{endpoint}
	store, destroy, err := factory.Create(*cfg.ForResource(corev1.Resource("pods")),
		func() runtime.Object { return &corev1.Pod{} }, func() runtime.Object { return &corev1.PodList{} }, "/pods")
	must(t, err)
	defer destroy()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := store.Get(ctx, "/pods/a", storage.GetOptions{}, &corev1.Pod{}); err == nil {
		t.Error("a cancelled request succeeded")
	}
}
