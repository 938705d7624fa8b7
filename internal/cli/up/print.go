package up

import (
	"strings"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/apply"
)

func printTree(p cli.Printer, t apply.Tree) {
	p.Table(func(table cli.Printer) { printBranch(table, t, "  ", "  ") })
	if t.State != apply.Ready {
		p.Line("  Not ready yet: %s", cli.OneLine(t.Message))
	}
	if t.Secret != nil {
		p.Line("  Its connection details are in %s", cli.OneLine(t.Secret.String()))
	}
}

func printBranch(p cli.Printer, t apply.Tree, lead, indent string) {
	p.Line("%s%s\t%s", lead, cli.OneLine(t.Ref.String()), t.State)
	for i, child := range t.Children {
		if i == len(t.Children)-1 {
			printBranch(p, child, indent+"└─ ", indent+"   ")
		} else {
			printBranch(p, child, indent+"├─ ", indent+"│  ")
		}
	}
}

func printNextSteps(p cli.Printer, kubeconfig string, trees []apply.Tree, engine bool) {
	p.Line("\nIn another terminal, try:")
	p.Command("export", "KUBECONFIG="+kubeconfig)
	switch {
	case !engine:
		p.Command("kubectl", "get", "namespaces")
	case len(trees) == 0:
		p.Command("kubectl", "get", "xrd,compositions")
	default:
		// Claims are applied last, and are what most users came for.
		example := trees[len(trees)-1]
		p.Command("kubectl", "get", "composite")
		p.Command(kubectl("get", example.Ref)...)
		p.Command(kubectl("describe", example.Ref)...)
		if example.Secret != nil {
			p.Command(append(kubectl("get", *example.Secret), "-o", "yaml")...)
		}
	}
}

func kubectl(verb string, ref object.Ref) []string {
	words := []string{"kubectl", verb, strings.ToLower(ref.GVK().GroupKind().String()), ref.Name}
	if ref.Namespace != "" {
		words = append(words, "-n", ref.Namespace)
	}
	return words
}
