package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

// healthOrder has the states of an object, the most urgent first.
var healthOrder = []fleet.Health{fleet.Failing, fleet.Progressing, fleet.Deleting, fleet.Paused, fleet.Healthy}

var healthTones = map[fleet.Health]tone{
	fleet.Failing: toneBad, fleet.Progressing: toneWait, fleet.Deleting: toneWarn, fleet.Paused: toneNeutral,
	fleet.Healthy: toneOK, fleet.Unknown: toneWarn,
}

// A fleetRow is an object of a summary.
type fleetRow struct{ fleet.Object }

func (r fleetRow) Tone() tone { return healthTones[r.Health] }

// Path returns the object's page, or "".
func (r fleetRow) Path() string {
	switch r.Role {
	case fleet.RoleDefinition:
		return apiPath(r.Name)
	case kube.RoleComposition:
		return compositionPath(r.Name)
	case fleet.RolePackage, kube.RoleBroker:
		return "/packages"
	case kube.RoleBinding:
		return ""
	}
	return refLink{object.Ref(r.Ref)}.Path()
}

func (r fleetRow) CompositionPath() string { return compositionPath(r.Composition) }

// A refLink is a claim or a composite.
type refLink struct{ object.Ref }

// Path returns its page, or "" if it is cluster-scoped.
func (r refLink) Path() string {
	if r.Namespace == "" {
		return ""
	}
	return claimPath(r.APIVersion, r.Kind, r.Namespace, r.Name)
}

// byUrgency orders objects as healthOrder does.
func byUrgency(a, b fleet.Object) int {
	return cmp.Compare(slices.Index(healthOrder, a.Health), slices.Index(healthOrder, b.Health))
}

// pagedRows are one page of a list.
type pagedRows struct {
	Rows []fleetRow
	// First and Last count from 1, among the Found objects of all pages.
	First, Last, Found int
	// Previous and Next are the addresses of those pages, or empty.
	Previous, Next string
}

// paginate returns the page that is nearest to a number. address takes a page's number.
func paginate(objects []fleet.Object, size, page int, address func(page string) string) pagedRows {
	pages := (len(objects) + size - 1) / size
	page = max(1, min(page, pages))
	p := pagedRows{First: (page-1)*size + 1, Last: min(page*size, len(objects)), Found: len(objects)}
	for _, o := range objects[p.First-1 : p.Last] {
		p.Rows = append(p.Rows, fleetRow{o})
	}
	if page > 1 {
		p.Previous = address(strconv.Itoa(page - 1))
	}
	if page < pages {
		p.Next = address(strconv.Itoa(page + 1))
	}
	return p
}
