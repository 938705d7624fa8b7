package cli

import (
	"bytes"
	"os"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/admin/chart"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

type manifestsFlags struct {
	namespace                     string
	createNamespace               bool
	values, set, setText, patches []string
}

func newManifestsCommand() *cobra.Command {
	f := &manifestsFlags{}
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print what installs Tenon in a cluster",
		Long: `Print the objects of Tenon's Helm chart, without Helm and without a cluster, in
an order that kubectl applies in one go. Values are the chart's, and patches
change the result.

Never pipe this to kubectl delete: it has the CRDs, and deleting those deletes
every XRD. Use tenon uninstall.`,
		Example: `  tenon manifests --set image.repository=registry.example.org/tenon | kubectl apply --server-side -f -
  tenon manifests -n platform --values values.yaml --patch patches.yaml
  tenon manifests --rbac-for compositions/`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	set := cmd.Flags()
	set.StringVarP(&f.namespace, "namespace", "n", chart.DefaultNamespace, "namespace to install in")
	set.BoolVar(&f.createNamespace, "create-namespace", true, "print the Namespace too")
	set.StringArrayVarP(&f.values, "values", "f", nil, "`FILE` of values, or - for standard input; a later one wins")
	set.StringArrayVar(&f.set, "set", nil, "`KEY=VALUE` as Helm takes it, such as a.b=1,c[0]=x; it wins over files")
	set.StringArrayVar(&f.setText, "set-string", nil, "as --set, but `KEY=VALUE` always gives text")
	set.StringArrayVar(&f.patches, "patch", nil, "`FILE` of strategic merge or JSON patches, applied in order")
	for _, name := range []string{"namespace", "set", "set-string"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions) // The flags were just added.
	}
	for _, name := range []string{"values", "patch"} {
		_ = cmd.RegisterFlagCompletionFunc(name, completeFiles)
	}
	printRoles := addRBACFlags(cmd)
	for _, name := range []string{"values", "set", "set-string", "patch"} {
		cmd.MarkFlagsMutuallyExclusive("rbac-for", name)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if handled, err := printRoles(); handled {
			return err
		}
		return f.run(cmd)
	}
	return cmd
}

func (f *manifestsFlags) run(cmd *cobra.Command) error {
	values, err := f.readValues(cmd)
	if err != nil {
		return err
	}
	objects, err := chart.Render(f.namespace, values)
	if err != nil {
		return err
	}
	if f.createNamespace {
		objects = append([]*unstructured.Unstructured{chart.Namespace(f.namespace)}, objects...)
	}
	for _, path := range f.patches {
		if objects, err = patchWith(cmd, path, objects); err != nil {
			return err
		}
	}
	var out bytes.Buffer
	for _, o := range objects {
		text, err := yaml.Marshal(o.Object)
		if err != nil {
			return errors.Wrapf(err, "cannot print %s", object.RefTo(o.Object))
		}
		out.WriteString("---\n")
		out.Write(text)
	}
	if object.Value(values, "image", "repository") == nil && len(f.patches) == 0 {
		printer{cmd.ErrOrStderr()}.line("Warning: no image is published: build one from cluster/Dockerfile, and name it with --set image.repository=NAME")
	}
	_, err = out.WriteTo(cmd.OutOrStdout())
	return err
}

func (f *manifestsFlags) readValues(cmd *cobra.Command) (map[string]any, error) {
	values := map[string]any{}
	for _, path := range f.values {
		fields, err := fileReader(cmd).ReadFields(path)
		if err != nil {
			return nil, err
		}
		values = chart.Merge(values, fields)
	}
	for _, text := range f.set {
		if err := chart.Set(values, text, false); err != nil {
			return nil, errors.Wrap(err, "cannot read --set")
		}
	}
	for _, text := range f.setText {
		if err := chart.Set(values, text, true); err != nil {
			return nil, errors.Wrap(err, "cannot read --set-string")
		}
	}
	return values, nil
}

func patchWith(cmd *cobra.Command, path string, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	name, in := "<stdin>", cmd.InOrStdin()
	if path != manifest.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close() //nolint:errcheck // It was only read.
		name, in = path, file
	}
	patches, err := chart.ParsePatches(name, in)
	if err != nil {
		return nil, err
	}
	for _, patch := range patches {
		if objects, err = patch.Apply(objects); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
