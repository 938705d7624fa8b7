package e2e

import (
	"os/exec"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

const (
	installChart   = "../../cluster/chart"
	installValues  = "../../internal/admin/chart/testdata/values.yaml"
	installPatches = "../../internal/admin/chart/testdata/patches.yaml"
)

func installNeeds(t *testing.T, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skipf("%s is not on PATH", name)
		}
	}
}

// installTool runs a program with a home of its own, so that it sees no cluster
// but the one that its arguments name.
func installTool(t *testing.T, stdin, program string, args ...string) output {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir()}, strings.NewReader(stdin),
		&stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func installObjects(t *testing.T, text string) map[string]any {
	t.Helper()
	objects := map[string]any{}
	for _, o := range parse(t, text) {
		objects[refTo(o).ID()] = o.Object
	}
	return objects
}

func TestInstallManifestsAgreeWithHelm(t *testing.T) {
	installNeeds(t, "helm")
	t.Parallel()
	for _, args := range [][]string{
		{},
		{"-f", installValues},
		{
			"-f", installValues, "--set",
			"crds.install=false,extraEnv[0].value=x\\,y,extraArgs={--debug,--broker-id=1}," +
				"resources.limits.memory=2000000000,podSecurityContext.runAsUser=null",
		},
		{"--set", "crds.install=false,replicas=1,rbacManager.enabled=false,rbac.create=false,resources=null", "--set-string", `image.tag=7,podLabels.a\.b/c=true`},
	} {
		args = append(args, "-n", "platform")
		expectOutput(t, installTool(t, "", "helm", append([]string{"lint", "--strict", installChart}, args...)...), 0)
		want := expectOutput(t, installTool(t, "", "helm", append([]string{"template", "any", installChart}, args...)...), 0)
		got := expectOutput(t, tenonOffline(t, "", append([]string{"manifests", "--create-namespace=false"}, args...)...), 0)
		if diff := gocmp.Diff(installObjects(t, want), installObjects(t, got)); diff != "" {
			t.Errorf("%v (-helm +tenon):\n%s", args, diff)
		}
	}
	for _, set := range []string{"replica=1", "shards=0", "image.tag=7", "log=null", "broker.enabled=true"} {
		key, _, _ := strings.Cut(strings.Replace(set, "=", ".", 1), ".")
		expectOutput(t, installTool(t, "", "helm", "template", installChart, "--set", "crds.install=false,"+set), 1, key)
		expectOutput(t, tenonOffline(t, "", "manifests", "--set", "crds.install=false,"+set), 1, key)
	}
}

func TestInstallManifestsFlags(t *testing.T) {
	t.Parallel()
	got := tenonOffline(t, "crds: {install: false}", "manifests", "-f", "-", "--patch", installPatches)
	expectOutput(t, got, 0, "name: NO_PROXY", "revisionHistoryLimit: 2")
	if first := refTo(parse(t, got.stdout)[0]).String(); first != "Namespace tenon-system" {
		t.Errorf("the first object is %s", first)
	}
	got = tenonOffline(t, "{kind: Job, metadata: {name: x}}", "manifests", "--set", "crds.install=false", "--patch", "-")
	if stdout := expectOutput(t, got, 1, "<stdin>:1: the patch matches nothing"); stdout != "" {
		t.Errorf("a failure printed %d bytes, which a pipe would apply", len(stdout))
	}
	const quickstart = "../../examples/quickstart"
	if roles := expectOutput(t, tenonOffline(t, "", "manifests", "--rbac-for", quickstart), 0,
		"kind: ClusterRole"); strings.Contains(roles, "kind: Deployment") {
		t.Error("--rbac-for printed more than roles")
	}
	expectOutput(t, tenonOffline(t, "", "manifests", "--rbac-for", quickstart, "--set", "shards=2"), 1, "rbac-for set")
}
