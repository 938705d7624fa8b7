package validate

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// checkKeys checks a document's own labels and annotations that are meant for Tenon.
func (r *run) checkKeys(doc manifest.Document) {
	for _, in := range []string{object.InLabels, object.InAnnotations} {
		for key, value := range object.Map(doc.Object.Object, "metadata", in) {
			if mistake := cmp.Or(object.KeyMistake(in, key), object.ValueMistake(key, value)); mistake != "" {
				path := field.NewPath("metadata", in).Key(key).String()
				r.reportNew(doc, Error, path, fromMessage(doc, path, mistake))
			}
		}
	}
}
