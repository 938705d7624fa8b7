package object

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "Z", "0", " ", `"`, `\`, "<", ">", "&", "\n", "\x00", "\x7f", "é", "\u2028", "\xff", "/", "~"}
	var text string
	for range r.IntN(4) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		list := []any{}
		for range r.IntN(4) {
			list = append(list, randomValue(r, depth-1))
		}
		return list
	case kind < 3 && depth > 0:
		object := map[string]any{}
		for range r.IntN(24) {
			object[randomText(r)] = randomValue(r, depth-1)
		}
		return object
	}
	leaves := []any{
		nil, true, false, randomText(r), r.Int64() - math.MaxInt64/2, r.NormFloat64() * 1e21, 3, []byte("bytes"),
		[]any(nil), map[string]any(nil), map[string]string{"b": "<", "a": ""}, json.RawMessage(`[1, 2]`),
	}
	return leaves[r.IntN(len(leaves))]
}

// Stored digests are made of these bytes.
func TestAppendJSONEqualsMarshal(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		value := randomValue(r, 3)
		want, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		got, err := AppendJSON([]byte("kept"), value)
		if diff := cmp.Diff("kept"+string(want), string(got)); diff != "" || err != nil {
			t.Fatalf("AppendJSON: %v (-want +got):\n%s", err, diff)
		}
	}
}

func TestAppendJSONRefusesWhatJSONCannotHold(t *testing.T) {
	if got, err := AppendJSON(nil, map[string]any{"a": []any{math.NaN()}}); err == nil {
		t.Errorf("AppendJSON gave %s for NaN", got)
	}
}
