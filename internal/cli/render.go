package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

var renderFormats = []string{"yaml", "json"}

// maxListed is how many documents an error names.
const maxListed = 5

type renderCommand struct {
	functions functionFlags
	context   contextFlags
	options   render.Options
	view      render.View

	// more holds the flags that only name more files to read.
	more                      [6][]string
	observed                  []string
	format, namespace, only   string
	assumeReady, fullResource bool
	verbose                   bool
}

func newRenderCommand() *cobra.Command {
	r := &renderCommand{options: render.Options{Repeatable: true}, view: render.View{StringData: true}}
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Print what the engine would build for a claim or composite",
		Long: `Print the composite and the composed resources of each claim or composite in the
files and folders, or in standard input for -. No cluster is needed.

Give a Composition and, for claims and defaults, its XRD. Classes, policies,
EnvironmentConfigs, Functions and whatever else a step reads may be among them.
Like the engine, render goes on until nothing changes, but no provider reports
anything: see --assume-ready and --observed-resources. Secrets are printed whole.

An Operation, a CronOperation, a WatchOperation or an ActionRun is printed with
its outputs, and with the objects that it would apply.

A function that is not built in is started from its Function's package, with
Docker or Podman, or with --run-packages as a local process.

The exit code is 0 if everything rendered, ready or not, and otherwise 1.`,
		Example: `  tenon render examples/quickstart
  tenon render examples/quickstart --explain
  tenon render xr.yaml composition.yaml functions.yaml -o observed.yaml
  tenon render platform/ claim.yaml --run-packages
  tenon render platform/ claim.yaml --function function-kcl=localhost:9443`,
		Args:              needPaths,
		ValidArgsFunction: completeFiles,
		RunE:              r.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.options.Explain, "explain", false,
		"show which patch or step set each field, and which patches were skipped and why")
	flags.BoolVar(&r.assumeReady, "assume-ready", false,
		"give each resource the condition Ready=True, as a provider would")
	flags.BoolVar(&r.options.FirstPass, "first-pass", false,
		"render once, as crossplane render does: steps see only the observed resources")
	flags.StringVar(&r.only, "name", "", "render only the claims, composites and operations of this `NAME`")
	flags.StringVarP(&r.namespace, "namespace", "n", "",
		"put the claims and composites that name no namespace in `NAMESPACE`, and render no other's")
	flags.StringVar(&r.format, "output", "yaml", "print in this `FORMAT`: yaml or json")
	flags.StringArrayVarP(&r.observed, "observed-resources", "o", nil,
		"take the resources at `PATH` to exist already; but -o yaml and -o json are --output")
	flags.StringArrayVarP(&r.more[0], "required-resources", "e", nil, "let steps read the objects at `PATH`")
	flags.StringArrayVar(&r.more[1], "extra-resources", nil, "the same as --required-resources `PATH`")
	flags.StringArrayVar(&r.more[2], "function-credentials", nil,
		"read the Secrets that steps' credentials name from `PATH`")
	flags.StringArrayVar(&r.more[3], "xrd", nil, "read an XRD from `PATH`")
	flags.StringArrayVarP(&r.more[4], "project-file", "f", nil,
		"take functions from the project at `PATH` (default the upbound.yaml or crossplane-project.yaml above the files)")
	flags.StringArrayVarP(&r.more[5], "watched-resource", "w", nil, "let a WatchOperation select the objects at `PATH`")
	flags.BoolVar(&r.verbose, "verbose", false,
		"say on standard error which Composition each composite gets, and where each step runs")
	addIgnoredFlags(cmd)
	flags.BoolVarP(&r.fullResource, "include-full-xr", "x", true, "print the composite's spec and metadata")
	flags.BoolVarP(&r.view.Results, "include-function-results", "r", false,
		"print the steps' messages, as documents of kind Result")
	flags.BoolVarP(&r.view.Context, "include-context", "c", false,
		"print the pipeline's context, as a document of kind Context")
	r.context.add(cmd)
	r.functions.add(cmd)
	AddExcludeFlag(cmd)
	offerValues(cmd, "output", renderFormats...)
	complete(cmd, r.completeNames, "name")
	complete(cmd, cobra.NoFileCompletions, "namespace")
	complete(cmd, completeFiles, "observed-resources", "required-resources", "extra-resources",
		"function-credentials", "xrd", "project-file", "watched-resource")
	return cmd
}

func (r *renderCommand) completeNames(_ *cobra.Command, paths []string, _ string) ([]string, cobra.ShellCompDirective) {
	// Completion offers what it can, and has nowhere to report a fault.
	docs, _ := manifest.Lenient.Read(paths...)
	cluster, _ := kinds.New(docs)
	renderer := render.New(cluster, render.Options{})
	defer renderer.Close()
	var names []string
	for _, doc := range slices.Concat(renderer.Inputs(), renderer.Operations()) {
		names = append(names, doc.Object.GetName())
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (r *renderCommand) run(cmd *cobra.Command, paths []string) error {
	if err := r.parseFlags(cmd); err != nil {
		return err
	}
	defer r.functions.stop(cmd)
	docs, err := platformReader(cmd).Read(paths...)
	if err != nil {
		return err
	}
	more, err := platformReader(cmd).Read(slices.Concat(r.more[:]...)...)
	if err != nil {
		return err
	}
	var all []manifest.Document
	renderers := map[manifest.Document]*render.Renderer{}
	hints := ""
	for _, scope := range manifest.Scopes(docs) {
		cluster, err := kinds.New(slices.Concat(more, scope.All))
		if err != nil {
			return err
		}
		renderer := render.New(cluster, r.options)
		defer renderer.Close()
		for _, doc := range slices.Concat(renderer.Inputs(), renderer.Operations()) {
			if !slices.Contains(scope.Own, doc) {
				continue
			}
			namespaced, _ := cluster.Namespaced(doc.Object.GroupVersionKind().GroupKind())
			if namespaced && doc.Object.GetNamespace() == "" {
				doc.Object.SetNamespace(r.namespace)
			}
			all, renderers[doc] = append(all, doc), renderer
		}
		if len(all) == 0 && hints == "" {
			hints = unknownKindHints(cluster)
		}
	}
	if len(all) == 0 {
		return errors.New("there is nothing to render: " +
			"give a claim or composite, with its Composition and, for a claim, its XRD" + hints)
	}
	inputs, err := r.choose(all)
	if err != nil {
		return err
	}
	return r.renderAll(cmd, renderers, inputs)
}

// parseFlags checks the flags. As in kubectl, -o can be the output format; as in
// crossplane render, it can be a path to observed resources.
func (r *renderCommand) parseFlags(cmd *cobra.Command) error {
	warnOfIgnoredFlags(cmd)
	var paths []string
	for _, value := range r.observed {
		if slices.Contains(renderFormats, value) {
			r.format = value
		} else {
			paths = append(paths, value)
		}
	}
	r.observed, r.view.Brief = paths, !r.fullResource
	if !slices.Contains(renderFormats, r.format) {
		return errors.Errorf("--output is %q: use yaml or json", r.format)
	}
	return r.functions.fill(cmd, &r.options)
}

// choose returns the claims, composites and operations that the flags ask for.
func (r *renderCommand) choose(all []manifest.Document) ([]manifest.Document, error) {
	var chosen []manifest.Document
	for _, doc := range all {
		if (r.only == "" || r.only == doc.Object.GetName()) &&
			(r.namespace == "" || doc.Object.GetNamespace() == "" || doc.Object.GetNamespace() == r.namespace) {
			chosen = append(chosen, doc)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.Errorf("--name and --namespace match none of %s", listDocuments(all))
	}
	return chosen, nil
}

// unknownKindHints names the documents of unknown kinds, one of which is probably meant as the input.
func unknownKindHints(cluster *kinds.Cluster) string {
	unknown := slices.DeleteFunc(slices.Clone(cluster.Others), func(doc manifest.Document) bool {
		_, known := cluster.Namespaced(doc.Object.GroupVersionKind().GroupKind())
		return known || doc.Object.GroupVersionKind().GroupKind() == manifest.TestKind
	})
	hints := ""
	for _, doc := range unknown[:min(len(unknown), maxListed)] {
		suggestion := suggestKind(cluster, doc.Object.GroupVersionKind().GroupKind())
		hints += "\n" + OneLine(doc.String()+": no XRD or Composition is for this kind"+suggestion)
	}
	return hints
}

// suggestKind suggests a kind or group of claims or composites that is spelt like gk.
func suggestKind(cluster *kinds.Cluster, gk schema.GroupKind) string {
	var known []schema.GroupKind
	for _, xrd := range cluster.XRDs {
		if known = append(known, xrd.Value.CompositeGVK().GroupKind()); xrd.Value.OffersClaim() {
			known = append(known, xrd.Value.ClaimGVK().GroupKind())
		}
	}
	for _, c := range cluster.Compositions {
		known = append(known, c.Value.Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
	}
	var kinds, groups []string
	for _, k := range known {
		if k.Kind == gk.Kind {
			groups = append(groups, k.Group)
		} else if k.Group == gk.Group {
			kinds = append(kinds, k.Kind)
		}
	}
	if near := suggest.Likeliest(gk.Kind, kinds); near != "" {
		return fmt.Sprintf(": did you mean %q?", near)
	}
	if near := suggest.Likeliest(gk.Group, groups); near != "" {
		return fmt.Sprintf(": did you mean the group %q?", near)
	}
	return ""
}

func listDocuments(docs []manifest.Document) string {
	names := make([]string, len(docs))
	for i, doc := range docs {
		names[i] = object.RefTo(doc.Object.Object).String()
	}
	return OneLine(strings.Join(text.Abridge(names, maxListed), ", "))
}

// sharedInput returns what the flags add to each input.
func (r *renderCommand) sharedInput(cmd *cobra.Command, inputs []manifest.Document) (in render.Input, err error) {
	in.AssumeReady = r.assumeReady
	if in.Context, err = r.context.read(); err != nil {
		return in, err
	}
	if len(r.observed) > 0 && len(inputs) > 1 {
		return in, errors.Errorf("observed resources belong to one claim or composite: choose with --name among %s",
			listDocuments(inputs))
	}
	reader := fileReader(cmd)
	reader.Unnamed = true
	observed, err := reader.Read(r.observed...)
	if err != nil {
		return in, err
	}
	return in, in.Observe(observed)
}

func (r *renderCommand) renderOne(
	ctx context.Context, log Printer, renderer *render.Renderer, doc manifest.Document, in render.Input,
) (docs []render.Document, remarks []string, err error) {
	if render.IsOperation(doc) {
		result, err := renderer.RenderOperation(ctx, doc, in, r.view)
		return result.Documents, result.Remarks, err
	}
	in.Object = doc.Object.Object
	tree, err := renderer.Render(ctx, in)
	if r.verbose {
		for _, line := range renderer.Describe(tree) {
			log.Line("%s", OneLine(doc.String()+": "+line))
		}
	}
	if tree.Err == nil {
		docs = tree.Documents(r.view)
	}
	return docs, tree.Remarks(), err
}

// renderAll prints whatever renders, and reports every failure.
func (r *renderCommand) renderAll(
	cmd *cobra.Command, renderers map[manifest.Document]*render.Renderer, inputs []manifest.Document,
) error {
	in, err := r.sharedInput(cmd, inputs)
	if err != nil {
		return err
	}
	ctx, cancel := r.functions.launcher.WithTimeout(cmd.Context(), r.functions.timeout)
	defer cancel()
	var docs []render.Document
	var failures []string
	for _, doc := range inputs {
		rendered, remarks, err := r.renderOne(ctx, Stderr(cmd), renderers[doc], doc, in)
		docs = append(docs, rendered...)
		for _, remark := range remarks {
			Stderr(cmd).Warn(doc.String() + ": " + OneLine(remark))
		}
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				failures = append(failures, doc.String()+": "+OneLine(line))
			}
		}
	}
	write := render.WriteYAML
	if r.format == "json" {
		write = render.WriteJSON
	}
	if err := write(cmd.OutOrStdout(), docs); err != nil || len(failures) == 0 {
		return err
	}
	return errors.New(strings.Join(failures, "\n"))
}
