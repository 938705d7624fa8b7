package main

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"
	"slices"

	"github.com/pkg/errors"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's measures, in pixels.
const (
	chartColumns = 2
	panelWidth   = 400
	titleHeight  = 44
	barPitch     = 24
	longestBar   = 210
)

type chart struct {
	Width, Height int
	Panels        []panel
}

type panel struct {
	Title string
	X, Y  int
	Bars  []bar
}

type bar struct {
	Engine, Label string
	Y, Length     int
	Ours          bool
}

// layOut gives each headline figure a panel, at the largest size measured. Bars
// start at zero, and an engine that was not measured has none.
func layOut(r results) chart {
	engines := r.engines()
	c, height := chart{Width: chartColumns * panelWidth}, titleHeight+len(engines)*barPitch
	for _, m := range []struct {
		title   string
		format  func(float64) string
		figures []figure
	}{
		{"Time until # claims are ready", seconds, []figure{allReady}},
		{"API requests a claim", count, []figure{writes, reads}},
		{"Engine CPU a claim", milliseconds, []figure{cpu}},
		{"Peak memory with # claims", mebibytes, []figure{memory}},
	} {
		sizes := r.sizes(m.figures[0])
		if len(sizes) == 0 {
			continue
		}
		size, i := slices.Max(sizes), len(c.Panels)
		p := panel{Title: titled(m.title, size), X: i % chartColumns * panelWidth, Y: i / chartColumns * height}
		p.Bars = bars(r, size, m.figures, m.format)
		c.Panels, c.Height = append(c.Panels, p), p.Y+height+barPitch/2
	}
	return c
}

func bars(r results, size int, figures []figure, format func(float64) string) []bar {
	totals, longest := map[string]float64{}, 0.0
	for _, engine := range r.engines() {
		for _, value := range r.medians(engine, size, figures...) {
			totals[engine] += value
		}
		longest = max(longest, totals[engine])
	}
	var all []bar
	for _, engine := range r.engines() {
		if total, ok := totals[engine]; ok && longest > 0 {
			all = append(all, bar{
				engine, format(total), titleHeight + len(all)*barPitch, max(1, int(total/longest*longestBar)), engine == tenonName,
			})
		}
	}
	return all
}

func writeChart(path string, r results) error {
	c := layOut(r)
	if len(c.Panels) == 0 {
		return errors.New("the chart needs results of the scenario claims")
	}
	t, err := template.New("chart").Parse(chartTemplate)
	if err != nil {
		return err
	}
	var svg bytes.Buffer
	if err := t.Execute(&svg, c); err != nil {
		return err
	}
	return errors.Wrap(os.WriteFile(path, svg.Bytes(), 0o644), "cannot write the chart")
}
