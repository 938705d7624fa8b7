package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/test/rig"
)

var must = rig.Must

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// The floor's requests are known, so they calibrate the counting.
func TestFloorCountsNineWritesAndNoReads(t *testing.T) {
	o, err := parseOptions([]string{"--floor-only", "--claims", "20", "--runs", "1"})
	must(t, err)
	jobs, err := plan(o)
	must(t, err)
	r, err := runJobs(t.Context(), o, jobs)
	must(t, err)
	if got := r.medians(floorName, 20, writes, reads); !slices.Equal(got, []float64{9, 0}) {
		t.Errorf("got %v writes and reads a claim, want 9 and 0", got)
	}
}

func TestTable(t *testing.T) {
	r := results{
		{floorName, allReady, 300}: {3, 5}, {kroName, allReady, 300}: {16}, {tenonName, allReady, 300}: {9, 4.6, 4},
		{tenonName, allReady, 30}: {1},
		{tenonName, writes, 300}:  {10}, {tenonName, reads, 300}: {0.003},
		{tenonName, atRest, 12}: {0},
		{kroName, cpu, 300}:     {0.024}, {tenonName, cpu, 300}: {0.012},
		{kroName, manyMemory, 30}: {40 << 20}, {tenonName, manyMemory, 3000}: {50 << 20},
		{tenonName, baseTime, 10000}: {0.05}, {tenonName, fleetTime, 10000}: {0.055},
		{tenonName, unrelatedMemory, 20000}: {5 << 20},
		{tenonName, patchedWrites, 40}:      {11}, {tenonName, patchedReads, 40}: {0},
		{tenonName, graphWrites, 40}: {11}, {tenonName, graphReads, 40}: {0},
		{tenonName, classedWrites, 40}: {12}, {tenonName, classedReads, 40}: {0},
	}
	want := []string{
		"| | Floor | kro | Tenon | Target | Result |",
		"| --- | --- | --- | --- | --- | --- |",
		"| 30 claims ready | | | 1.0 s | 1.2 x floor | no figure for floor |",
		"| 300 claims ready | 4.0 s | 16.0 s (4.00 x floor) | 4.6 s (1.15 x floor) | 1.2 x floor | met |",
		"| Writes + reads a claim, of 300 | | | 10 + 0.01 | 10 + 0 | MISSED |",
		"| Requests a claim in 12 s at rest | | | 0 | 0 | met at this size |",
		"| Engine CPU a claim, of 300 | | 24.0 ms | 12.0 ms (0.50 x kro) | 0.3 x kro | MISSED |",
		"| Peak memory, 30 claims in stages | | 40.0 MiB | | three quarters of kro's | not measured |",
		"| Peak memory, 3,000 claims in stages | | | 50.0 MiB | three quarters of kro's | no figure for kro |",
		"| Time a claim, of 10,000 | | | 55.0 ms (1.10 x that at a tenth) | 1.2 x | met |",
		"| Memory for 20,000 unrelated objects | | | 5.0 MiB | under 5 MiB | MISSED |",
		"| Writes + reads a claim, of 40: patch-and-transform | | | 11 + 0 | | |",
		"| Writes + reads a claim, of 40: graph | | | 11 + 0 | as patch-and-transform | met |",
		"| Writes + reads a claim, of 40: classes | | | 12 + 0 | as patch-and-transform | MISSED |",
	}
	var got []string
	for line := range strings.Lines(table(r)) {
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestPlan(t *testing.T) {
	peer := filepath.Join(writeFiles(t, map[string]string{"peer.yaml": "{name: kro, processes: [x]}"}), "peer.yaml")
	for args, want := range map[string][]string{
		"--controller x --engine PEER --runs 1": {
			"Tenon: render",
			"Floor: claims, run 1 of 1", "Tenon: claims, run 1 of 1", "kro: claims, run 1 of 1",
			"Tenon: edit, parts, churn, variants", "Tenon: nesting", "Tenon: chain", "Tenon: unrelated", "Tenon: xrds",
			"Tenon: crds", "Tenon: lookups", "Tenon: sweep",
			"Floor: many", "Tenon: many, fleet", "kro: many", "Tenon: shards",
		},
		"--controller x --scenarios fleet,churn": {"Tenon: churn", "Tenon: fleet"},
		"--kubeconfig x --runs 1":                {"Floor: claims, run 1 of 1", "Engine: claims, run 1 of 1"},
		"--kubeconfig x --scenarios many,fleet":  {"Floor: many", "Engine: many"},
		"--floor-only --runs 2":                  {"Floor: claims, run 1 of 2", "Floor: claims, run 2 of 2"},
	} {
		o, err := parseOptions(strings.Fields(strings.Replace(args, "PEER", peer, 1)))
		must(t, err)
		jobs, err := plan(o)
		must(t, err)
		var got []string
		for _, j := range jobs {
			got = append(got, j.title)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", args, diff)
		}
	}
}

func TestBadInput(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"typo": "{name: a, process: [x]}", "empty": "{name: a}", "twin": "{name: Floor, processes: [x]}",
		"definition.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: a}}",
	})
	for args, want := range map[string]string{
		"":                                "give --controller",
		"--controller x --kubeconfig y":   "separately",
		"--controller x --claims 0":       "--claims must be at least 1",
		"--controller x --scenarios nope": `no scenario "nope"`,
		"--controller x --workload DIR":   "claim.yaml must hold one object",
		"--kubeconfig x --scenarios xrds": "no engine can run",
		"--engine DIR/typo":               `unknown field "process"`,
		"--engine DIR/empty":              "at least one command",
		"--engine DIR/twin":               "two columns are named Floor",
	} {
		err := bench(t.Context(), strings.Fields(strings.Replace(args, "DIR", dir, 1)), &bytes.Buffer{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestWorkloadDirectory(t *testing.T) {
	w, err := readWorkload(writeFiles(t, map[string]string{
		"claim.yaml":      "{apiVersion: example.org/v1, kind: Thing, metadata: {name: a}}",
		"definition.yaml": "{apiVersion: example.org/v1, kind: Definition, metadata: {name: things}}",
		"done.cel":        "self.status.state == 'ACTIVE'",
	}))
	must(t, err)
	claim := w.Claim("b")
	if len(w.Definitions) != 1 || w.Definitions[0].GetKind() != "Definition" || claim.GetKind() != "Thing" ||
		claim.GetName() != "b" {
		t.Errorf("got definitions %v and claim %v", w.Definitions, claim)
	}
	if w.Done(claim) {
		t.Error("an object with no status is done")
	}
	claim.Object["status"] = document{"state": "ACTIVE"}
	if !w.Done(claim) {
		t.Error("an active object is not done")
	}
}

func TestProcesses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("usage is known only on Linux")
	}
	t.Setenv("GOGC", "off")
	ctx, died := context.WithCancelCause(t.Context())
	dir := t.TempDir()
	p, err := newProcesses(dir, dir, "the-kubeconfig", died)
	must(t, err)
	must(t, p.start(ctx, []string{"sleep 600 & touch a; wait", "sleep 600 & touch b; wait"}))
	defer p.stop()
	groups := p.groups
	must(t, rig.Await(ctx, "the sum over both groups", func(context.Context) (bool, error) {
		files, err := filepath.Glob(filepath.Join(dir, "[ab]"))
		first, second := usageOf(groups[:1]).peakBytes, usageOf(groups[1:]).peakBytes
		return len(files) == 2 && first > 0 && second > 0 && usageOf(groups).peakBytes == first+second, err
	}))
	p.stop()
	must(t, rig.Await(ctx, "the children to end", func(context.Context) (bool, error) {
		return usageOf(groups).peakBytes == 0, nil
	}))

	must(t, p.start(ctx, []string{`echo "$KUBECONFIG, GOGC=$GOGC."; exit 3`}))
	<-ctx.Done()
	if got := p.close(context.Cause(ctx)).Error(); !strings.Contains(got, "exit status 3") ||
		!strings.Contains(got, "the-kubeconfig, GOGC=.") {
		t.Errorf("got %q, want the exit status, and output without GOGC", got)
	}
}
