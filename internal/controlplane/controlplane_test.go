package controlplane

import (
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func start(t *testing.T, dir string) *ControlPlane {
	t.Helper()
	cp, err := Start(t.Context(), Options{Dir: dir, UnsafeNoFsync: true})
	must(t, err)
	t.Cleanup(cp.Stop)
	return cp
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually gives up long before the collector's own timer could help.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) {
			last = check()
			return last == nil, nil
		}) != nil {
		t.Fatal(last)
	}
}

func TestRestartKeepsStateAndCredentials(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	dir := filepath.Join(t.TempDir(), "with space, 100% #odd?", strings.Repeat("long", 40))
	cp := start(t, dir)

	path, err := cp.WriteKubeconfig()
	must(t, err)
	cfg, err := clientcmd.BuildConfigFromFlags("", path)
	must(t, err)
	configMaps := kubernetes.NewForConfigOrDie(cfg).CoreV1().ConfigMaps("default")
	kept, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}},
		metav1.CreateOptions{})
	must(t, err)
	kept.Data = map[string]string{"edited": "true"}
	_, err = configMaps.Update(ctx, kept, metav1.UpdateOptions{})
	must(t, err)

	if _, err := Start(ctx, Options{Dir: dir}); !errors.Is(err, ErrInUse) {
		t.Errorf("second Start: got %v, want ErrInUse", err)
	}
	if _, err := os.Stat(path); err != nil {
		t.Errorf("a refused Start removed the kubeconfig: %v", err)
	}
	assertOwnerOnly(t, dir)

	watch, err := configMaps.Watch(ctx, metav1.ListOptions{})
	must(t, err)
	cp.Stop()
	for range watch.ResultChan() { //nolint:revive // The test is that the watch ends.
	}
	<-cp.Done()
	must(t, cp.Err())

	start(t, dir)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("kubeconfig before WriteKubeconfig: got %v, want none", err)
	}
	_, err = configMaps.Get(ctx, "kept", metav1.GetOptions{})
	must(t, err)
	if _, err := configMaps.List(ctx, metav1.ListOptions{
		ResourceVersion: kept.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
	}); !apierrors.IsResourceExpired(err) {
		t.Errorf("a list from before the edit: got %v, want its version to have been compacted", err)
	}
}

func assertOwnerOnly(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		// The socket's directory guards it.
		if err == nil && info.Mode()&fs.ModeSocket == 0 && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
}

func TestCancelledStartReleasesDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		// The port is recorded just before the API server is built.
		_ = wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
			_, err := os.Stat(filepath.Join(dir, portFile))
			return err == nil, nil
		})
		cancel()
	}()
	if _, err := Start(ctx, Options{Dir: dir, UnsafeNoFsync: true}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want context.Canceled", err)
	}
	d, err := openStateDir(dir)
	must(t, err)
	d.close()
}

func TestForeignKubeconfigIsSpared(t *testing.T) {
	const foreign = "apiVersion: v1\nkind: Config\nclusters:\n- name: production\n  cluster: {server: " +
		"'https://production.invalid'}\n"
	dir := t.TempDir()
	path := filepath.Join(dir, kubeconfigFile)
	must(t, os.WriteFile(path, []byte(foreign), ownerOnlyFile))
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil {
		t.Error("Start accepted a directory with someone else's kubeconfig")
	}
	if got, _ := os.ReadFile(path); string(got) != foreign {
		t.Errorf("the kubeconfig became %q", got)
	}
}

func TestListenMovesOnlyFromABusyPort(t *testing.T) {
	path := filepath.Join(t.TempDir(), portFile)
	open := func() net.Listener {
		l, err := listen(path)
		must(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	first, second := open(), open()
	if portOf(first) == portOf(second) {
		t.Fatal("two listeners share a port")
	}
	must(t, second.Close())
	if got, want := open().Addr().String(), second.Addr().String(); got != want || !strings.HasPrefix(got, "127.0.0.1:") {
		t.Errorf("got %s, want %s on loopback", got, want)
	}
}

func TestKubernetesVersionMatchesModule(t *testing.T) {
	mod, err := os.ReadFile("../../go.mod")
	must(t, err)
	if !strings.Contains(string(mod), "k8s.io/kubernetes "+KubernetesVersion+"\n") {
		t.Errorf("go.mod does not require k8s.io/kubernetes %s", KubernetesVersion)
	}
}
