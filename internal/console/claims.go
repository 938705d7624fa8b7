package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

const claimsPerPage = 100

type claimsPage struct {
	Namespace, Search, Kind string
	Health                  fleet.Health
	Kinds                   []string
	Healths                 []fleet.Health
	Unlisted                []fleet.Unlisted
	// Total counts the namespace's claims, whatever the filters.
	Total int
	pagedRows
}

// Forbidden reports whether nothing is shown because the user may list nothing.
func (p *claimsPage) Forbidden() bool {
	return p.Total == 0 && len(p.Unlisted) > 0 &&
		!slices.ContainsFunc(p.Unlisted, func(u fleet.Unlisted) bool { return !u.Forbidden })
}

func (s *Server) claimList(r *request) (*view, error) {
	summary, err := s.fleets.summary(r.Context(), s.kube, r.Namespace)
	if err != nil {
		return nil, err
	}
	page, _ := strconv.Atoi(r.Form.Get("page")) // Anything else is the first.
	p := &claimsPage{
		Namespace: r.Namespace, Search: r.Form.Get("q"), Kind: r.Form.Get("kind"),
		Health: fleet.Health(r.Form.Get("health")),
	}
	p.fill(summary, page)
	return &view{
		Template: "claims", Title: "Claims", Section: "/claims", Data: p, Live: s.fleets.feed(s.kube, r.Namespace),
	}, nil
}

// fill lists one page of the matching claims, those in trouble first.
func (p *claimsPage) fill(summary *fleet.Summary, page int) {
	p.Healths, p.Unlisted = healthOrder, summary.Unlisted
	var matching []fleet.Object
	for _, o := range summary.Objects {
		if o.Namespace == "" || o.Role == kube.RoleBinding {
			continue
		}
		p.Total, p.Kinds = p.Total+1, append(p.Kinds, o.Kind)
		if cmp.Or(p.Kind, o.Kind) == o.Kind && cmp.Or(p.Health, o.Health) == o.Health &&
			mentions(p.Search, o.Name, o.Kind, o.Cause) {
			matching = append(matching, o)
		}
	}
	p.Kinds = text.Unique(p.Kinds)
	slices.SortStableFunc(matching, func(a, b fleet.Object) int {
		return cmp.Or(byUrgency(a, b), cmp.Compare(a.Name, b.Name))
	})
	p.pagedRows = paginate(matching, claimsPerPage, page, func(page string) string {
		return link("/claims", "namespace", p.Namespace, "q", p.Search, "kind", p.Kind, "health", string(p.Health),
			"page", page)
	})
}
