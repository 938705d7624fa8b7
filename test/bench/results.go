package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/pkg/errors"
)

// A figure is one thing that is measured. Times are in seconds and memory in bytes.
type figure string

const (
	allReady         figure = "claims.seconds"
	oneReady         figure = "claims.secondsForOne"
	writes           figure = "claims.writesEach"
	reads            figure = "claims.readsEach"
	cpu              figure = "claims.cpuSecondsEach"
	memory           figure = "claims.peakBytes"
	atRest           figure = "claims.requestsEachAtRest"
	afterRestart     figure = "claims.requestsEachAfterRestart"
	restartOverhead  figure = "claims.otherRequestsOfRestart"
	manyReady        figure = "many.seconds"
	manyMemory       figure = "many.peakBytes"
	baseTime         figure = "fleet.secondsEachAtATenth"
	baseMemory       figure = "fleet.bytesEachAtATenth"
	fleetTime        figure = "fleet.secondsEach"
	fleetMemory      figure = "fleet.bytesEach"
	laterMemory      figure = "fleet.bytesEachPastATenth"
	fleetRestart     figure = "fleet.secondsAfterRestart"
	editWrites       figure = "edit.writesEach"
	reapplies        figure = "parts.needlessApplies"
	partsWrites      figure = "parts.writes"
	churnWrites      figure = "churn.writes"
	churnCPU         figure = "churn.cpuSecondsEach"
	patchedWrites    figure = "variants.patched.writesEach"
	patchedReads     figure = "variants.patched.readsEach"
	templatedWrites  figure = "variants.templated.writesEach"
	templatedReads   figure = "variants.templated.readsEach"
	graphWrites      figure = "variants.graph.writesEach"
	graphReads       figure = "variants.graph.readsEach"
	classCountWrites figure = "variants.classed.countWrites"
	classedWrites    figure = "variants.classed.writesEach"
	classedReads     figure = "variants.classed.readsEach"
	secretWrites     figure = "variants.secret.otherWritesEach"
	secretReads      figure = "variants.secret.readsEach"
	secretOwnWrites  figure = "variants.secret.secretWritesEach"
	xrdMemory        figure = "xrds.bytesEach"
	xrdFirstClaim    figure = "xrds.secondsToFirstClaim"
	unrelatedMemory  figure = "unrelated.bytes"
)

// A key has the size of its scenario, so that figures of different sizes are
// never compared.
type key struct {
	Engine string `json:"engine"`
	Figure figure `json:"figure"`
	Size   int    `json:"size"`
}

// results holds each run's value of the figures that were measured.
type results map[key][]float64

// A series is an entry of a results file.
type series struct {
	key
	Values []float64 `json:"values"`
}

func (r results) add(engine string, f figure, size int, value float64) {
	k := key{engine, f, size}
	r[k] = append(r[k], value)
}

// floor names the floor's value of a figure in the run that measured an engine.
func (f figure) floor() figure { return f + ".floor" }

// pinFloor gives each engine a copy of the floor's times, so that after a merge
// it is still compared with the floor that ran beside it.
func (r results) pinFloor() {
	for k := range maps.Clone(r) {
		if k.Engine != floorName && slices.Contains([]figure{allReady, oneReady, manyReady}, k.Figure) {
			r[key{k.Engine, k.Figure.floor(), k.Size}] = r[key{floorName, k.Figure, k.Size}]
		}
	}
}

func (r results) median(engine string, f figure, size int) (float64, bool) {
	values := r[key{engine, f, size}]
	if len(values) == 0 {
		return 0, false
	}
	return median(values), true
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// engines returns the columns: the floor, the peers by name, and Tenon.
func (r results) engines() []string {
	var all []string
	for k := range r {
		all = append(all, k.Engine)
	}
	place := map[string]int{floorName: -1, tenonName: 1}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(place[a], place[b]), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

// sizes returns those at which a figure was measured, smallest first.
func (r results) sizes(f figure) []int {
	var all []int
	for k := range r {
		if k.Figure == f {
			all = append(all, k.Size)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// save does nothing without a path.
func (r results) save(path string) error {
	if path == "" {
		return nil
	}
	all := make([]series, 0, len(r))
	for k, values := range r {
		all = append(all, series{k, values})
	}
	slices.SortFunc(all, func(a, b series) int {
		return cmp.Or(cmp.Compare(a.Figure, b.Figure), cmp.Compare(a.Size, b.Size), cmp.Compare(a.Engine, b.Engine))
	})
	data, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return errors.Wrap(os.WriteFile(path, append(data, '\n'), 0o644), "cannot save the results")
}

func loadResults(paths []string) (results, error) {
	r := results{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var all []series
		if err := json.Unmarshal(data, &all); err != nil {
			return nil, errors.Wrapf(err, "%s was not written by --save", path)
		}
		for _, s := range all {
			r[s.key] = s.Values
		}
	}
	return r, nil
}
