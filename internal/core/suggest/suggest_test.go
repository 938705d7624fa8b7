package suggest

import "testing"

func TestClosest(t *testing.T) {
	for word, want := range map[string]string{
		"strnig": "string", "MAP": "map", "str": "string", "maz": "map", "mix": "max", "a": "", "": "", "timestamp": "",
	} {
		if got := Closest(word, []string{"string", "map", "max"}); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"region", "regions", "size", "id", "storageGB"}
	for word, want := range map[string][2]string{
		"reigon": {"region", "region"}, "szie": {"size", "size"}, "SIZE": {"size", "size"}, "ID": {"id", "id"},
		"x": {"", ""}, "name": {"", ""},
		"storage": {"storageGB", "storageGB"}, "diskSize": {"", "size"}, "": {"", ""},
	} {
		if got := [2]string{Nearest(word, choices), Likeliest(word, choices)}; got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
