package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

const (
	fleetRowsPerPage = 50
	// fleetCauses is how many causes are shown, and fleetExamples how many objects of each.
	fleetCauses, fleetExamples = 8, 3
)

// A fleetFilter is the query of the fleet's address. Cause is the digest of a group's cause.
type fleetFilter struct {
	Namespace, Kind, Composition, Health, Search, Cause string
	page                                                int
}

func fleetFilterOf(query url.Values) fleetFilter {
	page, _ := strconv.Atoi(query.Get("page")) // Anything else is the first page.
	return fleetFilter{
		Namespace: strings.TrimSpace(query.Get("namespace")), Kind: query.Get("kind"), Composition: query.Get("composition"),
		Health: query.Get("health"), Search: strings.TrimSpace(query.Get("q")), Cause: query.Get("cause"), page: page,
	}
}

// With returns the address of the first page, with some parameters replaced.
func (f fleetFilter) With(pairs ...string) string {
	values := map[string]string{
		"namespace": f.Namespace, "kind": f.Kind, "composition": f.Composition, "health": f.Health, "q": f.Search,
		"cause": f.Cause,
	}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	var all []string
	for name, value := range values {
		all = append(all, name, value)
	}
	return link("/fleet", all...)
}

// Narrows reports whether the filter hides any of the namespace's objects.
func (f fleetFilter) Narrows() bool { return f.Kind+f.Composition+f.Health+f.Search+f.Cause != "" }

// selects applies all of the filter but its Health and Cause.
func (f fleetFilter) selects(o fleet.Object) bool {
	if f.Kind != "" && f.Kind != qualifiedKind(o) || f.Composition != "" && f.Composition != o.Composition {
		return false
	}
	return mentions(f.Search, o.Kind, o.Namespace+"/"+o.Name, o.Claim, o.Cause)
}

func (f fleetFilter) hasHealth(o fleet.Object) bool {
	switch f.Health {
	case "", string(o.Health):
		return true
	case "Released":
		return o.Released
	}
	return false
}

func qualifiedKind(o fleet.Object) string { return object.Ref(o.Ref).GVK().GroupKind().String() }

type fleetCause struct {
	Tone        tone
	Label, Text string
	Kinds       []string
	Count       int
	Examples    []fleetRow
	Path        string
}

// More counts the objects that are not among the examples.
func (c fleetCause) More() int { return c.Count - len(c.Examples) }

type fleetStat struct {
	Health  fleet.Health
	Tone    tone
	Count   int
	Path    string
	Current bool
}

func (s fleetStat) Icon() string { return toneIcons[s.Tone] }

// A tallyRow counts the objects of one kind.
type tallyRow struct {
	fleet.Count
	Path string
}

// Other counts the objects that are neither healthy nor failing.
func (t tallyRow) Other() int { return t.Total - t.Healthy - t.Failing }

type fleetPage struct {
	*fleet.Summary
	Filter                   fleetFilter
	Namespaces, Compositions []string
	// SeesAll says that the user may list XRDs, and so is offered all namespaces.
	SeesAll, SeesCompositions bool

	Stats           []fleetStat
	Causes          []fleetCause
	MoreCauses      int
	Kinds, Platform []tallyRow
	Rollouts        []rolloutSummary

	pagedRows
	// Gist has the first cause of each object, without the list of resources that its message begins with.
	Gist map[kube.Ref]string
}

func (p *fleetPage) Tone() tone { return healthTones[p.Health] }

func (s *Server) fleetOverview(r *request) (*view, error) {
	filter, seesAll := fleetFilterOf(r.URL.Query()), s.may(r.Context(), listDefinitions)
	summary, err := s.fleets.summary(r.Context(), s.kube, filter.Namespace)
	if err != nil {
		return nil, err
	}
	if filter.Namespace == "" && !seesAll && len(summary.Objects) == 0 {
		return redirect(filter.With("namespace", r.Namespace), ""), nil
	}
	p := newFleetPage(summary, filter)
	p.SeesAll, p.SeesCompositions = seesAll, s.may(r.Context(), listCompositions)
	p.Namespaces = slices.DeleteFunc(text.Unique(s.listNamespaces(r.Context()), p.Namespaces), isBlank)
	return &view{
		Template: "fleet", Title: "Fleet", Section: "/fleet", Data: p, Live: s.fleets.feed(s.kube, filter.Namespace),
	}, nil
}

func isBlank(s string) bool { return s == "" }

func newFleetPage(summary *fleet.Summary, f fleetFilter) *fleetPage {
	p := &fleetPage{Summary: summary, Filter: f, Namespaces: []string{f.Namespace}}
	counts, compositions := map[fleet.Health]int{}, []string{f.Composition}
	for _, o := range summary.Objects {
		compositions, p.Namespaces = append(compositions, o.Composition), append(p.Namespaces, o.Namespace)
		if f.selects(o) {
			counts[o.Health]++
		}
	}
	p.Compositions = slices.DeleteFunc(text.Unique(compositions), isBlank)
	for _, h := range healthOrder {
		stat := fleetStat{h, healthTones[h], counts[h], f.With("health", string(h), "cause", ""), f.Health == string(h)}
		if stat.Current {
			stat.Path = f.With("health", "")
		}
		p.Stats = append(p.Stats, stat)
	}
	for _, c := range summary.Counts {
		p.Kinds = append(p.Kinds, tallyRow{c, f.With("kind", c.Kind+"."+c.Group, "cause", "")})
	}
	for _, c := range summary.PlatformCounts {
		row := tallyRow{c, "/packages"}
		if c.Role == fleet.RoleDefinition || c.Role == kube.RoleComposition {
			row.Path = "/apis"
		}
		if c.Role == fleet.RoleDefinition {
			row.Kind = "API"
		}
		p.Platform = append(p.Platform, row)
	}
	for _, r := range summary.Rollouts {
		p.Rollouts = append(p.Rollouts, rolloutSummary{r.Composition, r.Phase, r.Composites, r.Updated})
	}
	objects := p.addCauses()
	if f.Cause == "" {
		objects = p.keep(summary.Objects)
	}
	slices.SortStableFunc(objects, byUrgency)
	p.pagedRows = paginate(objects, fleetRowsPerPage, f.page, func(page string) string { return f.With("page", page) })
	return p
}

func (p *fleetPage) keep(objects []fleet.Object) (kept []fleet.Object) {
	for _, o := range objects {
		if p.Filter.hasHealth(o) && p.Filter.selects(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// addCauses returns the objects of the filter's cause.
func (p *fleetPage) addCauses() (chosen []fleet.Object) {
	p.Gist = map[kube.Ref]string{}
	for _, set := range []struct {
		tone   tone
		label  string
		groups []fleet.Group
	}{
		{toneBad, "failing", p.Failures}, {toneBad, "stuck in deletion", p.StuckDeletions}, {toneWait, "waiting", p.Waiting},
	} {
		for _, g := range set.groups {
			id, objects := text.Digest(set.label+g.Cause, 6), p.keep(g.Objects)
			if len(objects) == 0 || p.Filter.Cause != "" && p.Filter.Cause != id {
				continue
			}
			for _, o := range objects {
				p.Gist[o.Ref] = cmp.Or(p.Gist[o.Ref], g.Cause)
			}
			if chosen = objects; len(p.Causes) == fleetCauses {
				p.MoreCauses++
				continue
			}
			c := fleetCause{set.tone, set.label, g.Cause, g.ResourceKinds, len(objects), nil, p.Filter.With("cause", id)}
			for _, o := range objects[:min(len(objects), fleetExamples)] {
				c.Examples = append(c.Examples, fleetRow{o})
			}
			p.Causes = append(p.Causes, c)
		}
	}
	return chosen
}

// KindNames returns the choices of the filter. A shared link may name a kind that no longer has objects.
func (p *fleetPage) KindNames() []string {
	names := []string{p.Filter.Kind}
	for _, c := range p.Counts {
		names = append(names, c.Kind+"."+c.Group)
	}
	return slices.DeleteFunc(text.Unique(names), isBlank)
}

// KindLabel leaves out the group, unless two kinds have one name.
func (p *fleetPage) KindLabel(name string) string {
	kind, group, _ := strings.Cut(name, ".")
	if slices.ContainsFunc(p.Counts, func(c fleet.Count) bool { return c.Kind == kind && c.Group != group }) {
		return name
	}
	return kind
}
