package cli

import (
	"fmt"
	"strings"

	"github.com/tenon-dev/tenon/internal/admin/uninstall"
)

// How many names of a kind, and how many notes, are shown unless all are asked for.
const (
	fewNames = 3
	fewNotes = 20
)

func (p printer) uninstallPlan(server string, plan *uninstall.Plan, wide bool) {
	p.line("Cluster: %s", server)
	if plan.Engine != "" {
		p.line("Engine:  %s", oneLine(plan.Engine))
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
		p.line("\n%d. %s", step, stage.Title)
		p.objectsByKind(stage.Objects, wide)
	}
	if len(plan.Kept) > 0 {
		p.line("\nStays:")
		p.notes(" ", plan.Kept, wide)
	}
}

// objectsByKind takes objects that are sorted by kind.
func (p printer) objectsByKind(objects []uninstall.Object, wide bool) {
	var names []string
	for i, o := range objects {
		if wide {
			p.line("   %s", oneLine(o.String()))
			continue
		}
		names = append(names, oneLine(strings.TrimPrefix(o.String(), o.Kind+" ")))
		if i+1 < len(objects) && objects[i+1].Kind == o.Kind {
			continue
		}
		shown := strings.Join(names[:min(len(names), fewNames)], ", ")
		if len(names) > fewNames {
			shown += fmt.Sprintf(" and %d more", len(names)-fewNames)
		}
		p.line("   %s: %s", o.Kind, shown)
		names = nil
	}
}

func (p printer) notes(mark string, notes []uninstall.Note, wide bool) {
	for i, n := range notes {
		if i == fewNotes && !wide {
			p.line("%s and %d more, which -o wide shows", mark, len(notes)-i)
			return
		}
		p.line("%s %s: %s", mark, oneLine(n.About), oneLine(n.Message))
	}
}

func (p printer) uninstallAdvice(plan *uninstall.Plan) {
	all, infrastructure := plan.Count()
	if all == 0 {
		p.line("\nNothing of Tenon remains.")
		return
	}
	if len(plan.Blockers) > 0 {
		p.line("\nIn the way:")
		p.notes("!", plan.Blockers, true)
	}
	flags := "--yes"
	if infrastructure > 0 {
		flags += " --delete-infrastructure"
	}
	p.line("\nNothing was deleted. To delete %s in this order, add %s.", count(all, "object"), flags)
}

func (p printer) uninstalled(plan *uninstall.Plan) {
	p.line("\nTenon is uninstalled. Its namespace stays.")
	if r := plan.Release; r != nil {
		p.line("Helm still has its record of the release. To remove that:")
		p.command("helm", "uninstall", r.Name, "-n", r.Namespace)
	}
}
