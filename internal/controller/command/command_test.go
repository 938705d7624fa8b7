package command

import (
	"io"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/admin/chart"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// refusal returns the error of a command that is given no usable kubeconfig,
// which it reads once it is content with the other flags.
func refusal(t *testing.T, args ...string) string {
	t.Helper()
	cmd := New()
	cmd.AddCommand(NewRBAC())
	cmd.SetArgs(append(args, "--kubeconfig", t.TempDir()+"/absent"))
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	if err == nil {
		t.Fatalf("%v ran without a cluster", args)
	}
	return err.Error()
}

func TestTheChartsArgumentsParse(t *testing.T) {
	data, err := os.ReadFile("../../admin/chart/testdata/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var values map[string]any
	if err := yaml.Unmarshal(data, &values); err != nil {
		t.Fatal(err)
	}
	objects, err := chart.Render("tenon-system", values)
	if err != nil {
		t.Fatal(err)
	}
	containers := 0
	for _, o := range objects {
		for _, container := range object.Slice(o.Object, "spec", "template", "spec", "containers") {
			containers++
			var args []string
			for _, arg := range object.Slice(container.(map[string]any), "args") {
				args = append(args, arg.(string))
			}
			if got := refusal(t, args...); !strings.Contains(got, "cannot use the kubeconfig") {
				t.Errorf("%s: %v: %s", o.GetName(), args, got)
			}
		}
	}
	if containers != 4 {
		t.Errorf("got %d containers, want three shards and the RBAC manager", containers)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"--shards 0":                 "from 1 to 64",
		"--shards 65":                "from 1 to 64",
		"--shards 3 --shard 3":       "from 0 to 2",
		"--shard -1":                 "from 0 to 0",
		"--crossplane-namespace a/b": "not a valid namespace",
	} {
		if got := refusal(t, strings.Fields(args)...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
