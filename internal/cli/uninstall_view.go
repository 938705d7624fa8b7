package cli

import (
	"strings"

	"github.com/tenon-dev/tenon/internal/admin/uninstall"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// How many names of a kind, and how many notes, are shown unless all are asked for.
const (
	maxNames = 3
	maxNotes = 20
)

func (p Printer) uninstallPlan(server string, plan *uninstall.Plan, wide bool) {
	p.Line("Cluster: %s", server)
	if plan.Engine != "" {
		p.Line("Engine:  %s", OneLine(plan.Engine))
	}
	step := 0
	for _, stage := range plan.Stages {
		if len(stage.Objects) == 0 {
			continue
		}
		step++
		if stage.Infrastructure {
			stage.Title += " (INFRASTRUCTURE: its data is lost)"
		}
		p.Line("\n%d. %s", step, stage.Title)
		p.objectsByKind(stage.Objects, wide)
	}
	if len(plan.Kept) > 0 {
		p.Line("\nStays:")
		p.notes(" ", plan.Kept, wide)
	}
}

// objectsByKind takes objects that are sorted by kind.
func (p Printer) objectsByKind(objects []uninstall.Object, wide bool) {
	var names []string
	for i, o := range objects {
		if wide {
			p.Line("   %s", OneLine(o.String()))
			continue
		}
		names = append(names, OneLine(strings.TrimPrefix(o.String(), o.Kind+" ")))
		if i+1 < len(objects) && objects[i+1].Kind == o.Kind {
			continue
		}
		p.Line("   %s: %s", o.Kind, text.List(names, maxNames))
		names = nil
	}
}

func (p Printer) notes(mark string, notes []uninstall.Note, wide bool) {
	for i, n := range notes {
		if i == maxNotes && !wide {
			p.Line("%s and %d more, which -o wide shows", mark, len(notes)-i)
			return
		}
		p.Line("%s %s: %s", mark, OneLine(n.About), OneLine(n.Message))
	}
}

func (p Printer) uninstallAdvice(plan *uninstall.Plan) {
	all, infrastructure := plan.Count()
	if all == 0 {
		p.Line("\nNothing of Tenon remains.")
		return
	}
	if len(plan.Blockers) > 0 {
		p.Line("\nIn the way:")
		p.notes("!", plan.Blockers, true)
	}
	flags := "--yes"
	if infrastructure > 0 {
		flags += " --delete-infrastructure"
	}
	p.Line("\nNothing was deleted. To delete %s in this order, add %s.", text.Count(all, "object"), flags)
}

func (p Printer) uninstalled(plan *uninstall.Plan) {
	p.Line("\nTenon is uninstalled. Its namespace stays.")
	if r := plan.Release; r != nil {
		p.Line("Helm still has its record of the release. To remove that:")
		p.Command("helm", "uninstall", r.Name, "-n", r.Namespace)
	}
}
