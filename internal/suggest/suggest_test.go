package suggest

import "testing"

func TestClosest(t *testing.T) {
	for word, want := range map[string]string{"strnig": "string", "MAP": "map", "str": "string", "maz": "map", "mix": "max", "a": "", "": "", "timestamp": ""} {
		if got := Closest(word, []string{"string", "map", "max"}); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
