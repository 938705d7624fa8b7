package rig

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func ended(t *testing.T, script string) *Process {
	t.Helper()
	p, err := Start(logOf(t.TempDir(), 0), "sh", "-c", script)
	Must(t, err)
	<-p.Done()
	return p
}

func expectFailure(t *testing.T, script string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("after %q got %v, want %q", script, err, want)
	}
}

func TestProcessKeepsTheRuntimeDefaults(t *testing.T) {
	t.Setenv("GOGC", "300")
	t.Setenv("GOMEMLIMIT", "5GiB")
	t.Setenv("OTHER", "kept")
	if got := string(ended(t, `printf %s "$GOGC$GOMEMLIMIT$OTHER"`).output()); got != "kept" {
		t.Errorf("the child inherits %q", got)
	}
}

func TestReplicaReportsAnEarlierEnd(t *testing.T) {
	for script, want := range map[string]string{
		"echo WARNING: DATA RACE; exit 1":                     "DATA RACE",
		"echo panic: nil map; exit 2":                         "panic: nil map",
		"echo Tenon is running; exit 1":                       "ended by itself",
		"kill -9 $$":                                          "ended by itself",
		"exit 0":                                              "ended by itself",
		"echo Error: cannot install; exit 1":                  "",
		"echo Tenon is running, leader election lost; exit 1": "",
	} {
		r, err := StartReplica("sh", t.TempDir(), &rest.Config{Host: "http://127.0.0.1:0"}, "-c", script)
		Must(t, err)
		<-r.Process().Done()
		r.args = []string{"-c", "exec sleep 3600"}
		Must(t, r.Restart())
		expectFailure(t, script, r.Close(), want)
	}
}

func TestServerReportsAnEarlierEnd(t *testing.T) {
	for script, want := range map[string]string{
		"echo panic: nil map; exit 2": "panic: nil map", "exit 1": "ended by itself",
	} {
		last, err := Start(logOf(t.TempDir(), 1), "sleep", "3600")
		Must(t, err)
		expectFailure(t, script, (&Server{runs: []*Process{last}}).Close(), "")
		expectFailure(t, script, (&Server{runs: []*Process{ended(t, script), last}}).Close(), want)
	}
}
