package cli

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/kube/apply"
)

func TestPrintTreeAndNextSteps(t *testing.T) {
	node := func(kind, namespace, name string, state apply.State, children ...apply.Tree) apply.Tree {
		ref := apply.Reference{APIVersion: "example.org/v1", Kind: kind, Namespace: namespace, Name: name}
		return apply.Tree{Reference: ref, State: state, Children: children}
	}
	claim := node("Db", "team", "a", apply.NotReady,
		node("XDb", "", "a-1", apply.NotReady,
			node("XNet", "", "n", apply.Ready, node("Subnet", "", "s", apply.Ready)),
			node("Disk", "", "d", apply.Missing)))
	claim.Message = "disk:\n\x1bquota is 100%"
	claim.Secret = &apply.Reference{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: "conn"}

	var got strings.Builder
	printer{&got}.tree(claim)
	printer{&got}.nextSteps("/my dir/kubeconfig", []apply.Tree{claim}, true)
	want := `  Db team/a           Not ready
  └─ XDb a-1          Not ready
     ├─ XNet n        Ready
     │  └─ Subnet s   Ready
     └─ Disk d        Missing
  Not ready yet: disk: quota is 100%
  Its connection details are in Secret team/conn

In another terminal, try:
  export 'KUBECONFIG=/my dir/kubeconfig'
  kubectl get composite
  kubectl get db.example.org a -n team
  kubectl describe db.example.org a -n team
  kubectl get secret conn -n team -o yaml
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestShellQuote(t *testing.T) {
	for _, word := range []string{"plain", "", "a b", "it's", `"$HOME"`, "~", "a\\b*", "é;&"} {
		got, err := exec.Command("sh", "-c", "printf %s "+shellQuote(word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came through a shell as %q, %v", word, got, err)
		}
	}
}
