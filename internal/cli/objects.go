package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube"
)

// parseObject reads the arguments KIND/NAME or KIND NAME.
func parseObject(args []string) (kind, name string, err error) {
	words := args
	if len(args) == 1 {
		words = strings.Split(args[0], "/")
	}
	if len(words) != 2 || slices.ContainsFunc(words, func(w string) bool { return w == "" || strings.Contains(w, "/") }) {
		return "", "", errors.New("name one object, as KIND/NAME or KIND NAME, and its namespace with -n")
	}
	return words[0], words[1], nil
}

// completeObject offers kinds, and then the names of a kind's objects.
func (f *clusterFlags) completeObject(
	cmd *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	client, namespace, err := f.connect()
	if err != nil || len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var words []string
	switch kind, _, joined := strings.Cut(typed, "/"); {
	case len(args) == 1:
		words = objectNames(cmd.Context(), client, args[0], namespace)
	case joined:
		for _, name := range objectNames(cmd.Context(), client, kind, namespace) {
			words = append(words, kind+"/"+name)
		}
	default:
		if kinds, err := client.Kinds(cmd.Context()); err == nil {
			words = kinds.Names(hasTree)
		}
	}
	return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, typed) }),
		cobra.ShellCompDirectiveNoFileComp
}

func hasTree(k kube.Kind) bool {
	return k.Role().Composes() || k.Role() == kube.RoleInstance || k.Role() == kube.RoleBinding
}

// objectNames is for completion, which has nowhere to report an error.
func objectNames(ctx context.Context, client *kube.Client, kindName, namespace string) (names []string) {
	kind, err := client.Resolve(ctx, kindName, nil)
	if err != nil {
		return nil
	}
	objects, _ := client.ListMetadata(ctx, kube.Query{Resource: kind.Resource, Namespace: kind.Scope(namespace)})
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return names
}
