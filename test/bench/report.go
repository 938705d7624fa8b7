package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

type figure int

// Times are in seconds and memory in bytes. Requests and CPU are for one claim.
const (
	allReady figure = iota
	oneReady
	writes
	reads
	cpu
	memory
	restartWrites
	idleWrites
)

// A result holds the figures that were measured.
type result map[figure]float64

func medians(runs []result) result {
	samples := map[figure][]float64{}
	for _, run := range runs {
		for f, v := range run {
			samples[f] = append(samples[f], v)
		}
	}
	r := result{}
	for f, values := range samples {
		r[f] = median(values)
	}
	return r
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// table lays the figures out in Markdown.
func table(o options, floor, engine result) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	cells := func(name, floor, engine string) { _, _ = fmt.Fprintf(w, "| %s\t| %s\t| %s\t|\n", name, floor, engine) }
	row := func(name string, f figure, format func(result) string) {
		left, right := "", "not measured"
		if _, ok := floor[f]; ok {
			left = format(floor)
		}
		if _, ok := engine[f]; ok {
			right = format(engine)
		}
		if f == allReady && len(engine) > 0 {
			right += fmt.Sprintf(" (%.2f x floor)", engine[f]/floor[f])
		}
		cells(name, left, right)
	}

	cells("", "Floor", "Engine")
	cells("---", "---", "---")
	row(fmt.Sprintf("%d claims ready", o.claims), allReady, func(r result) string { return fmt.Sprintf("%.1f s", r[allReady]) })
	row("One claim ready, idle server", oneReady, func(r result) string { return fmt.Sprintf("%.0f ms", r[oneReady]*1000) })
	row("Writes + reads a claim", writes, func(r result) string { return perClaim(r[writes]) + " + " + perClaim(r[reads]) })
	row("Engine CPU a claim", cpu, func(r result) string { return fmt.Sprintf("%.1f ms", r[cpu]*1000) })
	row(fmt.Sprintf("Peak memory, %d claims", o.claims), memory, func(r result) string { return fmt.Sprintf("%.0f MiB", r[memory]/(1<<20)) })
	row("Writes a claim after a restart", restartWrites, func(r result) string { return perClaim(r[restartWrites]) })
	row(fmt.Sprintf("Writes a claim, idle for %s", o.idle), idleWrites, func(r result) string { return perClaim(r[idleWrites]) })
	_ = w.Flush()
	return out.String()
}

// perClaim never shows a few requests among many claims as none.
func perClaim(n float64) string {
	if n > 0 && n < 0.01 {
		return "<0.01"
	}
	return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64)
}
