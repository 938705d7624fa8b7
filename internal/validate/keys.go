package validate

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/manifest"
	"github.com/tenon-dev/tenon/internal/resource"
)

// checkKeys checks a document's own labels and annotations that are meant for Tenon.
func (r *run) checkKeys(doc manifest.Document) {
	for _, in := range []string{resource.InLabels, resource.InAnnotations} {
		for key, value := range resource.Map(doc.Object.Object, "metadata", in) {
			if mistake := cmp.Or(resource.KeyMistake(in, key), resource.ValueMistake(key, value)); mistake != "" {
				path := field.NewPath("metadata", in).Key(key).String()
				r.reportNew(doc, Error, path, fromMessage(doc, path, mistake))
			}
		}
	}
}
