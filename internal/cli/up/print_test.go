package up

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/apply"
)

func TestPrintTreeAndNextSteps(t *testing.T) {
	node := func(kind, namespace, name string, state apply.State, children ...apply.Tree) apply.Tree {
		ref := object.Ref{APIVersion: "example.org/v1", Kind: kind, Namespace: namespace, Name: name}
		return apply.Tree{Ref: ref, State: state, Children: children}
	}
	claim := node("Db", "team", "a", apply.NotReady,
		node("XDb", "", "a-1", apply.NotReady,
			node("XNet", "", "n", apply.Ready, node("Subnet", "", "s", apply.Ready)),
			node("Disk", "", "d", apply.Missing)))
	claim.Message = "disk:\n\x1bquota is 100%"
	claim.Secret = &object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: "conn"}

	var got strings.Builder
	printTree(cli.Printer{Writer: &got}, claim)
	printNextSteps(cli.Printer{Writer: &got}, "/my dir/kubeconfig", []apply.Tree{claim}, true)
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
