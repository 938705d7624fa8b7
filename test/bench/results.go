package main

import (
	"cmp"
	"slices"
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
	engine string
	figure figure
	size   int
}

// results holds each run's value of the figures that were measured.
type results map[key][]float64

// medians returns nil unless every figure was measured.
func (r results) medians(engine string, size int, figures ...figure) []float64 {
	var all []float64
	for _, f := range figures {
		values := r[key{engine, f, size}]
		if len(values) == 0 {
			return nil
		}
		all = append(all, median(values))
	}
	return all
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// engines returns the columns: the floor, the peers by name, and Tenon.
func (r results) engines() []string {
	var all []string
	for k := range r {
		all = append(all, k.engine)
	}
	place := map[string]int{floorName: -1, tenonName: 1}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(place[a], place[b]), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

// sizes returns those at which a figure was measured, smallest first.
func (r results) sizes(f figure) []int {
	var all []int
	for k := range r {
		if k.figure == f {
			all = append(all, k.size)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
