package main

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// The floor's requests are known, so they calibrate the counting.
func TestFloorCountsNineWritesAndNoReads(t *testing.T) {
	r, err := measureOn(t.Context(), options{claims: 20}, measureFloor)
	if err != nil {
		t.Fatal(err)
	}
	if r[writes] != 9 || r[reads] != 0 {
		t.Errorf("got %v writes and %v reads a claim, want 9 and 0", r[writes], r[reads])
	}
}

func TestTable(t *testing.T) {
	floor := medians([]result{{allReady: 3, writes: 9}, {allReady: 5, writes: 9}})
	engine := medians([]result{
		{allReady: 9, oneReady: 0.05, writes: 10.5, reads: 0.003, memory: 50 << 20, idleWrites: 0},
		{allReady: 6},
		{allReady: 5},
	})
	want := `|                                | Floor | Engine               |
| ---                            | ---   | ---                  |
| 300 claims ready               | 4.0 s | 6.0 s (1.50 x floor) |
| One claim ready, idle server   |       | 50 ms                |
| Writes + reads a claim         | 9 + 0 | 10.5 + <0.01         |
| Engine CPU a claim             |       | not measured         |
| Peak memory, 300 claims        |       | 50 MiB               |
| Writes a claim after a restart |       | not measured         |
| Writes a claim, idle for 2m0s  |       | 0                    |
`
	if diff := cmp.Diff(want, table(options{claims: 300, idle: 2 * time.Minute}, floor, engine)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
