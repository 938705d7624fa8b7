package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// table lays out in Markdown the rows that were measured, once for each size.
func table(r results) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	line := func(cells []string) { _, _ = fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| ")) }

	engines := r.engines()
	line(slices.Concat([]string{""}, engines, []string{"Target", "Result"}))
	line(slices.Repeat([]string{"---"}, len(engines)+3))
	for _, row := range rows() {
		for _, size := range r.sizes(row.figures[0]) {
			cells := []string{strings.Replace(row.title, "#", message.NewPrinter(language.English).Sprint(size), 1)}
			for _, engine := range engines {
				cells = append(cells, row.cell(r, engine, size))
			}
			if row.target == nil {
				line(append(cells, "", ""))
			} else {
				line(append(cells, row.target.text, row.verdict(r, size)))
			}
		}
	}
	_ = w.Flush()
	return out.String()
}

// multiple is known only if both the figure and its reference were measured.
func (row row) multiple(r results, engine string, size int) (float64, bool) {
	if row.against == nil || row.against.engine == engine {
		return 0, false
	}
	value := r.medians(engine, size, row.figures[0])
	base := r.medians(cmp.Or(row.against.engine, engine), size, row.against.figure)
	if value == nil || base == nil || base[0] <= 0 {
		return 0, false
	}
	return value[0] / base[0], true
}

func (row row) cell(r results, engine string, size int) string {
	var shown []string
	for _, value := range r.medians(engine, size, row.figures...) {
		shown = append(shown, row.format(value))
	}
	text := strings.Join(shown, " + ")
	if multiple, ok := row.multiple(r, engine, size); ok {
		text += fmt.Sprintf(" (%.2f x %s)", multiple, row.against.name)
	}
	return text
}

func (row row) verdict(r results, size int) string {
	values, limits := r.medians(tenonName, size, row.figures...), row.target.limits
	if row.target.like != nil {
		limits = r.medians(tenonName, size, row.target.like...)
	}
	if values == nil || limits == nil {
		return "not measured"
	}
	if row.against != nil {
		multiple, ok := row.multiple(r, tenonName, size)
		if !ok {
			return "no figure for " + row.against.name
		}
		values = []float64{multiple}
	}
	verdict := "met"
	for i, value := range values {
		if value > limits[i] || row.target.strict && value == limits[i] {
			verdict = "MISSED"
		}
	}
	if size != row.fullSize {
		verdict += " at this size"
	}
	return verdict
}

func seconds(s float64) string      { return fmt.Sprintf("%.1f s", s) }
func milliseconds(s float64) string { return fmt.Sprintf("%.1f ms", s*1000) }
func kibibytes(b float64) string    { return fmt.Sprintf("%.1f KiB", b/(1<<10)) }
func mebibytes(b float64) string    { return fmt.Sprintf("%.1f MiB", b/(1<<20)) }

// count rounds up, so that a few requests among many claims never vanish.
func count(n float64) string {
	const noise = 1e-9
	return fmt.Sprint(float64(int(math.Ceil(n*100-noise))) / 100)
}
