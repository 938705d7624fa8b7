package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

const mib = 1 << 20

// testLimit gives a render 12 MiB, large passes 32 MiB and small ones 8 MiB.
const testLimit = 96 * mib

func verdict(err error) string {
	if tooLarge := new(TooLargeError); errors.As(err, &tooLarge) {
		return fmt.Sprintf("%s above %d", tooLarge.Scope, tooLarge.Limit/mib)
	}
	return map[error]string{nil: "ok", ErrBusy: "busy"}[err]
}

func TestAnAccountTellsTooLargeFromBusy(t *testing.T) {
	for name, tc := range map[string]struct {
		others int
		use    func(a *Account) error
		want   string
	}{
		"within the limit": {0, func(a *Account) error { return a.Charge(12 * mib) }, "ok"},
		"above it":         {0, func(a *Account) error { return a.Charge(12*mib + 1) }, "one render above 12"},
		"above it beside others": {
			32 * mib, func(a *Account) error { return a.Charge(13 * mib) }, "one render above 12",
		},
		"large beside others":         {30 * mib, func(a *Account) error { return a.Charge(3 * mib) }, "busy"},
		"small beside others":         {32 * mib, func(a *Account) error { return a.Charge(mib / 2) }, "ok"},
		"what exists is not a render": {0, func(a *Account) error { _ = a.Load(18 * mib); return a.Charge(12 * mib) }, "ok"},
		"too much exists": {
			0, func(a *Account) error { return a.Load(19 * mib) }, "the existing resources of one composite above 18",
		},
		"any object can be held": {0, func(a *Account) error { return a.Hold(500 * mib) }, "ok"},
		"borrowing does not add up": {10 * mib, func(a *Account) error {
			_ = a.Borrow(20 * mib)
			return a.Borrow(20 * mib)
		}, "ok"},
		"a refusal stays": {0, func(a *Account) error {
			_ = a.Charge(13 * mib)
			return a.Hold(1)
		}, "one render above 12"},
		"a reset ends it": {0, func(a *Account) error {
			reset := a.Mark()
			_ = a.Charge(13 * mib)
			reset()
			return a.Charge(12 * mib)
		}, "ok"},
	} {
		b := New(testLimit)
		if err := b.Open().Hold(tc.others); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tc.want, verdict(tc.use(b.Open()))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAWaitingPassGoesBeforeLargeOnesButNotSmallOnes(t *testing.T) {
	b := New(testLimit)
	holder := b.Open()
	if err := holder.Hold(20 * mib); err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- b.Open().Await(t.Context(), 16*mib) }()
	for overtakes := true; overtakes; runtime.Gosched() {
		a := b.Open()
		overtakes = a.Charge(2*mib) == nil
		a.Close()
	}
	if err := b.Open().Charge(mib / 2); err != nil {
		t.Errorf("a small pass: %v", err)
	}
	holder.Close()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

// Each goroutine does what the engine does with a pass of a random size.
func TestEveryPassEndsAsItWouldAloneAndWithinTheBudget(t *testing.T) {
	const piece = mib / 4
	b, random := New(testLimit), rand.New(rand.NewPCG(1, 2))
	var inUse atomic.Int64
	try := func(ctx context.Context, pieces int, wanted int64) (int64, error) {
		a := b.Open()
		defer a.Close()
		if wanted > 0 {
			if err := a.Await(ctx, wanted); err != nil {
				return 0, err
			}
		}
		for range pieces {
			if err := a.Charge(piece); err != nil {
				return a.Wanted(), err
			}
			defer inUse.Add(-piece) // The pass holds every piece until it ends.
			if n := inUse.Add(piece); n > 40*mib {
				t.Errorf("%d MiB are in use", n/mib)
			}
			runtime.Gosched()
		}
		return 0, nil
	}
	var passes sync.WaitGroup
	for range 300 {
		pieces := random.IntN(64)
		passes.Go(func() {
			wanted, err := try(t.Context(), pieces, 0)
			for tries := 1; wanted > 0; tries++ {
				if wanted, err = try(t.Context(), pieces, wanted); tries > 4 {
					t.Errorf("a pass of %d pieces started %d times", pieces, tries)
				}
			}
			if (err != nil) != (pieces*piece > 12*mib) {
				t.Errorf("a pass of %d pieces: %v", pieces, err)
			}
		})
	}
	passes.Wait()
	if err := b.Open().Hold(32 * mib); err != nil {
		t.Errorf("not all was returned: %v", err)
	}
}

func TestJSONIsCountedWithoutDecoding(t *testing.T) {
	for text, want := range map[string][2]int{
		`1`:                          {1, 0},
		`{ }`:                        {1, 1},
		`[{}, {}, [ ]]`:              {4, 2},
		`{"a": {"b": [1, null]}}`:    {5, 3},
		`{"{[,": "\",{\\", "b": []}`: {3, 2},
		`[[[["unclosed\`:             {5, 4},
	} {
		got := MeasureJSON(text)
		if diff := cmp.Diff(want, [2]int{got.Values, got.Depth}); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestSizesAreCloseToTheHeaps(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var wide []string
	for i := range 40 {
		wide = append(wide, fmt.Sprintf(`"key%d": "value"`, i))
	}
	for _, item := range []string{`{}`, `{"a": 1}`, `[[]]`, `"text"`, `{"a": {"b": "c"}, "d": [1.5]}`, "{" + strings.Join(wide, ",") + "}"} {
		text := []byte("[" + strings.Repeat(item+",", 10_000) + "0]")
		var value any
		before := heap()
		if err := json.Unmarshal(text, &value); err != nil {
			t.Fatal(err)
		}
		actual := heap() - before
		for _, estimate := range []int{SizeOf(value), MeasureJSON(text).Size} {
			if 3*estimate < 2*actual || estimate > 2*actual {
				t.Errorf("%s: %d bytes are estimated as %d", item, actual, estimate)
			}
		}
	}
}
