package kinds

import (
	"maps"
	"slices"

	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// ImageConfigGVK is the type of an ImageConfig.
var ImageConfigGVK = v1beta1.GroupVersion.WithKind("ImageConfig")

// ImageConfigs returns those among some documents. A later one replaces an earlier one of its name.
func ImageConfigs(docs []manifest.Document) ([]v1beta1.ImageConfig, error) {
	own, _ := New(nil) // No document can be at fault.
	byName := map[string]v1beta1.ImageConfig{}
	for _, doc := range docs {
		if doc.Object.GroupVersionKind().GroupKind() == ImageConfigGVK.GroupKind() {
			config, err := Decode[v1beta1.ImageConfig](own, doc)
			if err != nil {
				return nil, err
			}
			byName[config.Value.Name] = *config.Value
		}
	}
	return slices.Collect(maps.Values(byName)), nil
}
