package telemetry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"
	"k8s.io/apimachinery/pkg/types"
)

// A Result is how a pass or a step ended.
type Result string

// The results. Only Failed is a fault: a pass or a step that is Repeated was
// overtaken by a change, or waits for a watch to load.
const (
	Succeeded Result = "success"
	Repeated  Result = "repeated"
	Failed    Result = "error"
)

// A Family says under which metric a Loop's objects are counted.
type Family int

// The families. Objects of the zero Family are not counted.
const (
	Claims Family = iota + 1
	Composites
	Catalog
)

// A StateCount counts the objects that are in one state.
type StateCount struct {
	State string
	Count int
	// Since is when the first of them entered the state.
	Since time.Time
}

// A Loop records the work of one kind's controller.
type Loop struct {
	// Kind is the kind and its group, as in "Database.example.org".
	Kind   string
	Family Family
	// Depth returns the number of objects that wait for a pass.
	Depth func() int
	// CountByState counts the objects, or returns nil while they are not known.
	CountByState func() []StateCount

	recorder *Recorder
}

// Add starts to record a Loop. The series of its kind go with the last call to
// remove, which must come after the last pass.
func (r *Recorder) Add(l *Loop) (remove func()) {
	l.recorder = r
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loops[l.Kind] = append(r.loops[l.Kind], l)
	return func() { r.remove(l) }
}

func (r *Recorder) remove(l *Loop) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loops[l.Kind] = slices.DeleteFunc(slices.Clone(r.loops[l.Kind]), func(o *Loop) bool { return o == l })
	if len(r.loops[l.Kind]) > 0 {
		return
	}
	delete(r.loops, l.Kind)
	for _, vec := range []*prometheus.MetricVec{
		r.passes.MetricVec, r.passTime.MetricVec, r.stepTime.MetricVec, r.stepErrors.MetricVec, r.readyTime.MetricVec,
		r.writes.MetricVec,
	} {
		vec.DeletePartialMatch(prometheus.Labels{LabelKind: l.Kind})
	}
}

type loopKey struct{}

func loopOf(ctx context.Context) *Loop {
	l, _ := ctx.Value(loopKey{}).(*Loop)
	return l
}

// Pass begins a pass. What is done with the context counts for the Loop.
func (l *Loop) Pass(ctx context.Context, key types.NamespacedName) (context.Context, func(Result)) {
	r, began := l.recorder, time.Now()
	ctx = context.WithValue(ctx, loopKey{}, l)
	var span trace.Span
	if r.tracer != nil {
		ctx, span = r.tracer.Start(ctx, "pass "+l.Kind, trace.WithAttributes(
			attribute.String("tenon.kind", l.Kind), attribute.String("k8s.namespace.name", key.Namespace),
			attribute.String("tenon.name", key.Name)))
	}
	return ctx, func(result Result) {
		r.passes.WithLabelValues(l.Kind, string(result)).Inc()
		r.passTime.WithLabelValues(l.Kind).Observe(time.Since(began).Seconds())
		endWork(span, result)
	}
}

// Step begins a step of a Composition.
func (l *Loop) Step(ctx context.Context, name, function string) (context.Context, func(Result)) {
	r, began := l.recorder, time.Now()
	var span trace.Span
	if r.tracer != nil {
		ctx, span = r.tracer.Start(ctx, "step "+function,
			trace.WithAttributes(attribute.String("tenon.step", name), attribute.String("tenon.function", function)))
		// A remote step calls its function with this context.
		Propagate(ctx, func(name, value string) { ctx = metadata.AppendToOutgoingContext(ctx, name, value) })
	}
	return ctx, func(result Result) {
		r.stepTime.WithLabelValues(l.Kind, function).Observe(time.Since(began).Seconds())
		if result == Failed {
			r.stepErrors.WithLabelValues(l.Kind, function).Inc()
		}
		endWork(span, result)
	}
}

// Ready records that an object is ready for the first time.
func (l *Loop) Ready(created time.Time) {
	// The server's clock may be ahead.
	l.recorder.readyTime.WithLabelValues(l.Kind).Observe(max(0, time.Since(created).Seconds()))
}

// SkippedWrite counts a write that a pass found no need for.
func SkippedWrite(ctx context.Context) { countWrite(ctx, "skipped") }

// DeferredWrite counts a repair that a pass put off, because another writer
// keeps undoing it.
func DeferredWrite(ctx context.Context) { countWrite(ctx, "deferred") }

func countWrite(ctx context.Context, result string) {
	if l := loopOf(ctx); l != nil {
		l.recorder.writes.WithLabelValues(l.Kind, result).Inc()
	}
}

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
