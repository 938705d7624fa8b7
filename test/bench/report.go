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

	"github.com/tenon-dev/tenon/test/bench/workload"
)

// table lays out in Markdown the rows that were measured, once for each size.
func table(r results) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	line := func(cells []string) { _, _ = fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| ")) }

	engines := r.engines()
	line(slices.Concat([]string{""}, engines, []string{"Target", "Result"}))
	line(slices.Repeat([]string{"---"}, len(engines)+3))
	all := slices.Concat(rows(), shardRows(), sweepRows(), lookupRows(), crdRows(), renderRows(), depthRows())
	for _, row := range all {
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

// A row is a line of the table.
type row struct {
	// title has # where the size goes.
	title string
	// fullSize is the size for which the target is set.
	fullSize int
	format   func(float64) string
	// figures are shown with a plus between them.
	figures []figure
	// against, if set, is what the first figure is also shown as a multiple of.
	against *reference
	target  *target
}

// A reference is a figure that another is compared with.
type reference struct {
	name string
	// engine is empty for the same engine.
	engine string
	figure figure
}

// A target is what Tenon must reach. It limits the multiple if the row has a
// reference, and otherwise each figure.
type target struct {
	text   string
	limits []float64
	// like, in place of limits, names figures of the same engine.
	like []figure
	// strict says that reaching the limit is a miss.
	strict bool
}

func atMost(text string, limits ...float64) *target { return &target{text: text, limits: limits} }

func of(f ...figure) []figure { return f }

func tenth(f figure) *reference { return &reference{"that at a tenth", "", f} }

func rows() []row {
	full := fullSizes
	floor := func(f figure) *reference { return &reference{"floor", floorName, f} }
	kro := func(f figure) *reference { return &reference{kroName, kroName, f} }
	same := &target{text: "as patch-and-transform", like: of(patchedWrites, patchedReads)}
	lessThanKro := atMost("three quarters of kro's", 0.75)
	negligible := &target{text: "under 5 MiB", limits: []float64{5 << 20}, strict: true}
	twoSecrets := atMost("2: the composite's and the claim's", 2)
	updates := full.sample * workload.Resources * churnRounds

	return []row{
		{"# claims ready", full.claims, seconds, of(allReady), floor(allReady), atMost("1.2 x floor", 1.2)},
		{"# claims ready, in stages", full.many, seconds, of(manyReady), floor(manyReady), atMost("1.5 x floor", 1.5)},
		{"One claim ready, idle server", 1, milliseconds, of(oneReady), floor(oneReady), atMost("1.3 x floor", 1.3)},
		{"Writes + reads a claim, of #", full.claims, count, of(writes, reads), nil, atMost("10 + 0", 10, 0)},
		{"Requests a claim in # s at rest", int(fullIdle.Seconds()), count, of(atRest), nil, atMost("0", 0)},
		{"Requests a claim after a restart, of #", full.claims, count, of(afterRestart), nil, atMost("0", 0)},
		{"Other requests of a restart with # claims", full.claims, count, of(restartOverhead), nil, nil},
		{"Engine CPU a claim, of #", full.claims, milliseconds, of(cpu), kro(cpu), atMost("0.3 x kro", 0.3)},
		{"Peak memory, # claims", full.claims, mebibytes, of(memory), kro(memory), nil},
		{"Peak memory, # claims in stages", full.many, mebibytes, of(manyMemory), kro(manyMemory), lessThanKro},
		{"Time a claim, of #", full.fleet, milliseconds, of(fleetTime), tenth(baseTime), atMost("1.2 x", 1.2)},
		{"Memory added a claim, of #", full.fleet, kibibytes, of(fleetMemory), tenth(baseMemory), atMost("1.2 x", 1.2)},
		{"Memory added a claim past the first tenth, of #", full.fleet, kibibytes, of(laterMemory), nil, nil},
		{"A new claim after a restart with #", full.fleet, seconds, of(fleetRestart), nil, atMost("3 s", 3)},
		{"Writes a claim for an edit of one resource, of #", full.sample, count, of(editWrites), nil, atMost("5", 5)},
		{"Needless applies as # resources become ready", full.parts, count, of(reapplies), nil, atMost("0", 0)},
		{"All writes as # resources become ready", full.parts, count, of(partsWrites), nil, nil},
		{"Memory an XRD, of #", full.xrds, kibibytes, of(xrdMemory), nil, atMost("512 KiB", 512<<10)},
		{"A new XRD's first claim, beside #", full.xrds, seconds, of(xrdFirstClaim), nil, atMost("3 s", 3)},
		{"Memory for # unrelated objects", full.unrelated, mebibytes, of(unrelatedMemory), nil, negligible},
		{"Writes for # status updates that nothing reads", updates, count, of(churnWrites), nil, atMost("0", 0)},
		{"Engine CPU a status update, of #", updates, milliseconds, of(churnCPU), nil, nil},
		{"Writes + reads a claim, of #: patch-and-transform", full.sample, count, of(patchedWrites, patchedReads), nil, nil},
		{"Writes + reads a claim, of #: go-templating", full.sample, count, of(templatedWrites, templatedReads), nil, same},
		{"Writes + reads a claim, of #: graph", full.sample, count, of(graphWrites, graphReads), nil, same},
		{"Writes + reads a claim, of #: classes", full.sample, count, of(classedWrites, classedReads), nil, same},
		{"Writes of the two classes' counts for all # claims", full.sample, count, of(classCountWrites), nil, nil},
		{"Writes + reads a claim, of #: beside its Secrets", full.sample, count, of(secretWrites, secretReads), nil, same},
		{"Writes of Secrets a claim, of #", full.sample, count, of(secretOwnWrites), nil, twoSecrets},
	}
}
