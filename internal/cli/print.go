package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/kube/apply"
)

// A printer writes for a person. Losing its output is no reason to stop a server.
type printer struct{ w io.Writer }

func (p printer) line(format string, args ...any) { _, _ = fmt.Fprintf(p.w, format+"\n", args...) }

func (p printer) tree(t apply.Tree) {
	table := tabwriter.NewWriter(p.w, 0, 0, 3, ' ', 0)
	printer{table}.branch(t, "  ", "  ")
	_ = table.Flush()
	if t.State != apply.Ready {
		p.line("  Not ready yet: %s", oneLine(t.Message))
	}
	if t.Secret != nil {
		p.line("  Its connection details are in %s", describe(*t.Secret))
	}
}

func (p printer) branch(t apply.Tree, lead, indent string) {
	p.line("%s%s\t%s", lead, describe(t.Reference), t.State)
	for i, child := range t.Children {
		if i == len(t.Children)-1 {
			p.branch(child, indent+"└─ ", indent+"   ")
		} else {
			p.branch(child, indent+"├─ ", indent+"│  ")
		}
	}
}

func (p printer) nextSteps(kubeconfig string, trees []apply.Tree, engine bool) {
	p.line("\nIn another terminal, try:")
	p.command("export", "KUBECONFIG="+kubeconfig)
	switch {
	case !engine:
		p.command("kubectl", "get", "namespaces")
	case len(trees) == 0:
		p.command("kubectl", "get", "xrd,compositions")
	default:
		// Claims are applied last, and are what most users came for.
		example := trees[len(trees)-1]
		p.command("kubectl", "get", "composite")
		p.command(kubectl("get", example.Reference)...)
		p.command(kubectl("describe", example.Reference)...)
		if example.Secret != nil {
			p.command(append(kubectl("get", *example.Secret), "-o", "yaml")...)
		}
	}
}

func kubectl(verb string, ref apply.Reference) []string {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, strings.ToLower(ref.Kind)).GroupKind()
	words := []string{"kubectl", verb, kind.String(), ref.Name}
	if ref.Namespace != "" {
		words = append(words, "-n", ref.Namespace)
	}
	return words
}

func (p printer) command(words ...string) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellQuote(word)
	}
	p.line("  %s", strings.Join(quoted, " "))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func describe(ref apply.Reference) string {
	if ref.Namespace == "" {
		return oneLine(ref.Kind + " " + ref.Name)
	}
	return oneLine(ref.Kind + " " + ref.Namespace + "/" + ref.Name)
}

// oneLine keeps text from the server from breaking a table or driving the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
