package soak

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/test/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the operations and the faults; 0 picks one")
	operations = flag.Int("operations", 200, "how many operations the soak makes")
	faults     = flag.Int("faults", 20, "how many faults it injects")
	shards     = flag.Int("shards", 1, "how many shards it runs")
	replicas   = flag.Int("replicas", 2, "how many replicas each shard has")
	pace       = flag.Duration("pace", 25*time.Millisecond, "the least time from one operation to the next")
	quiet      = flag.Duration("quiet", 15*time.Second, "how long the engine must make no request at the end of the soak")
	patience   = flag.Duration("patience", 3*time.Minute, "the longest wait for anything")
)

// programs is where the programs are built, unless TENON_TEST_BIN has them.
var programs string

func TestMain(m *testing.M) {
	flag.Parse()
	if *seed == 0 {
		*seed = uint64(time.Now().UnixNano())
	}
	var err error
	if programs, err = os.MkdirTemp("", "tenon-bin-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(programs) //nolint:errcheck // It is temporary.
	m.Run()
}

// building keeps two tests from writing one program.
var building sync.Mutex

// program builds on first use, so that the tests without processes stay quick.
func program(t testing.TB, name string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	must(t, readSources())
	path, err := rig.Program(t.Context(), name, programs)
	must(t, err)
	return path
}

// readSources tells go test, which notes the files that a test reads, that a
// cached result does not hold for another engine.
func readSources() error {
	for _, source := range []string{"go.mod", "go.sum", "apis", "cluster", "cmd", "internal"} {
		if err := filepath.WalkDir(filepath.Join("..", "..", source),
			func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

var must = rig.Must
