package telemetry

import (
	"maps"
	"slices"
	"time"
)

// ReportLoops adds the gauges of every Loop. They are left out while leading
// returns false: a standby holds the same objects, and would count them again.
func (r *Recorder) ReportLoops(leading func() bool) {
	depth := NewGauge("tenon_queue_depth", "Objects that wait for a pass.", LabelKind)
	oldest := NewGauge("tenon_state_age_seconds", "The longest that any object has been in a state other than ready.",
		LabelKind, "state")
	counts := map[Family]Gauge{
		Claims:     NewGauge("tenon_claims", "Claims.", LabelKind, "state"),
		Composites: NewGauge("tenon_composites", "Composites.", LabelKind, "state"),
		Catalog:    NewGauge("tenon_catalog_objects", "Brokers, Instances and Bindings.", LabelKind, "state"),
	}
	r.OnScrape(func(s Scrape) {
		if !leading() {
			return
		}
		r.mu.Lock()
		kinds := maps.Clone(r.loops)
		r.mu.Unlock()
		for kind, loops := range kinds {
			waiting := 0
			for _, l := range loops {
				waiting += l.Depth()
			}
			s.Set(depth, float64(waiting), kind)

			i := slices.IndexFunc(loops, func(l *Loop) bool { return l.Family != 0 })
			if i < 0 {
				continue
			}
			for _, t := range loops[i].CountByState() {
				s.Set(counts[loops[i].Family], float64(t.Count), kind, t.State)
				if !t.Since.IsZero() {
					s.Set(oldest, max(0, time.Since(t.Since).Round(time.Second).Seconds()), kind, t.State)
				}
			}
		}
	})
}
