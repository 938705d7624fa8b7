package kinds

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func TestAProjectsFunctionsStayInItsRepository(t *testing.T) {
	const project = `{apiVersion: meta.dev.upbound.io/v2alpha1, kind: Project, metadata: {name: p},
  spec: {repository: example.org/acme/net, paths: {functions: %q}}}`
	const composition = `{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: c},
  spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: X}, mode: Pipeline,
    pipeline: [{step: a, functionRef: {name: acme-netrender}}]}}`
	for folder, want := range map[string]string{
		"own": "", "": "functions is outside", "../out": "../out is outside", ".git": "Git's own",
	} {
		t.Run(folder, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			t.Chdir(t.TempDir())
			for path, text := range map[string]string{
				"repo/upbound.yaml": fmt.Sprintf(project, folder), "repo/apis/c.yaml": composition,
				"repo/own/render/a.gotmpl": "a", "repo/.git/render/a.gotmpl": "a", "out/render/a.gotmpl": "a",
			} {
				check(os.MkdirAll(filepath.Dir(path), 0o700))
				check(os.WriteFile(path, []byte(text), 0o600))
			}
			check(os.Symlink("../out", "repo/functions"))
			docs, err := manifest.Lenient.Read("repo/apis")
			check(err)
			cluster, err := New(docs)
			check(err)
			got := cluster.EmbeddedFunctions()["acme-netrender"]
			if (got.Templates != nil) != (want == "") || !strings.Contains(fmt.Sprint(got.Err), want) {
				t.Errorf("got %+v, want the error %q", got, want)
			}
		})
	}
}
