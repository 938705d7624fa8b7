package rollout

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

// FuzzWave checks that a wave is one of a count, a share and a selector, and
// that no selector takes the whole fleet by being empty.
func FuzzWave(f *testing.F) {
	for _, text := range []string{`1`, `"10%"`, `"101%"`, `"stage in (a, b),!c"`, `{"matchLabels":{"a":"b"}}`, `{"matchExpressions":[{"key":"a","operator":"Exists"}]}`, `{}`, `null`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		w, err := parseWave(raw)
		if err != nil {
			return
		}
		if w.selector == nil {
			if (w.count > 0) == (w.percent > 0) || w.percent > 100 {
				t.Errorf("%s reads as %+v", raw, w)
			}
			return
		}
		if _, err := labels.Parse(w.selector.String()); err != nil || w.selector.Empty() || w.count+w.percent != 0 {
			t.Errorf("%s reads as %+v: %v", raw, w, err)
		}
	})
}
