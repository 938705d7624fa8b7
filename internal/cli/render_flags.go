package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// contextFlags give a pipeline its first context.
type contextFlags struct{ files, values []string }

func (f *contextFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "context-files", nil,
		"start the pipeline's context with a JSON or YAML file, as `KEY=FILE`; repeatable")
	cmd.Flags().StringArrayVar(&f.values, "context-values", nil,
		"start the pipeline's context with a value, as `KEY=JSON`; wins over --context-files")
	complete(cmd, cobra.NoFileCompletions, "context-values")
}

func (f *contextFlags) read() (map[string]any, error) {
	texts, err := parsePairs("--context-files", "KEY=FILE", f.files)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		content, err := readBoundedFile(texts[key], manifest.MaxBytes)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read context key %s", key)
		}
		texts[key] = string(content)
	}
	inline, err := parsePairs("--context-values", "KEY=JSON", f.values)
	if err != nil {
		return nil, err
	}
	maps.Copy(texts, inline)
	values := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		var value any
		data, err := yaml.YAMLToJSONStrict([]byte(texts[key]))
		if err == nil {
			err = utiljson.Unmarshal(data, &value)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "context key %s is neither JSON nor YAML", key)
		}
		values[key] = value
	}
	return values, nil
}

func parsePairs(flag, form string, pairs []string) (map[string]string, error) {
	out := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || value == "" {
			return nil, errors.Errorf("%s is %q: give it as %s", flag, pair, form)
		}
		out[key] = value
	}
	return out, nil
}

// ignoredFlags are those with which crossplane render runs its engine and builds functions.
var ignoredFlags = []string{
	"cache-dir", "crossplane-binary", "crossplane-docker-network", "crossplane-image", "crossplane-version",
	"max-concurrency",
}

func addIgnoredFlags(cmd *cobra.Command) {
	for _, name := range ignoredFlags {
		cmd.Flags().String(name, "", "")
		cmd.Flags().Lookup(name).Hidden = true
	}
}

func warnOfIgnoredFlags(cmd *cobra.Command) {
	for _, name := range ignoredFlags {
		if cmd.Flags().Changed(name) {
			Stderr(cmd).Warn("--" + name + " is ignored: tenon render runs its own engine, and builds no function")
		}
	}
}
