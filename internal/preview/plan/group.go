package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A changeGroup is the changes that are alike. like speaks for them all.
type changeGroup struct {
	like    shown
	members []shown
	// general says that like has placeholders for the members' own names.
	general bool
}

// groupChanges groups identical changes, and then the groups that differ only in the
// names of their own trees. Where names are not the difference, they stay.
func groupChanges(trees []*tree) []*changeGroup {
	var identical, groups []*changeGroup
	byKey := map[string]*changeGroup{}
	for _, t := range trees {
		for _, c := range t.changes {
			if c.action == "" {
				continue
			}
			s := c.show()
			if s.asRendered = s.key(); byKey[s.asRendered] == nil {
				byKey[s.asRendered] = &changeGroup{like: s}
				identical = append(identical, byKey[s.asRendered])
			}
			byKey[s.asRendered].members = append(byKey[s.asRendered].members, s)
		}
	}
	clear(byKey)
	for _, g := range identical {
		general := g.like.generalized()
		key := general.key()
		switch first := byKey[key]; {
		case slices.ContainsFunc(g.members[1:], func(s shown) bool { return s.generalized().key() != key }):
			groups = append(groups, g)
		case first == nil:
			byKey[key], groups = g, append(groups, g)
		default:
			first.like, first.general, first.members = general, true, append(first.members, g.members...)
		}
	}
	slices.SortStableFunc(groups, func(a, b *changeGroup) int {
		return cmp.Or(
			slices.Index(actions(), a.like.action)-slices.Index(actions(), b.like.action),
			len(b.members)-len(a.members), strings.Compare(a.like.path, b.like.path))
	})
	return groups
}

func (s shown) key() string {
	// Fields come from JSON, so they encode.
	key, _ := json.Marshal([]any{s.action, s.ref.GVK().GroupKind(), s.path, s.message, s.fields, s.dataLoss})
	return string(key)
}

// generalized puts placeholders for the names of the change's own tree.
func (s shown) generalized() shown {
	names := s.tree.ownNames()
	longestFirst := slices.SortedFunc(maps.Keys(names), redact.LongestFirst)
	general := func(value any) any {
		words, ok := value.(string)
		if !ok {
			return value
		}
		for _, name := range longestFirst {
			words = text.ReplaceWord(words, name, names[name])
		}
		return words
	}
	s.message, _ = general(s.message).(string)
	s.fields = slices.Clone(s.fields)
	for i, f := range s.fields {
		s.fields[i].Old, s.fields[i].New = general(f.Old), general(f.New)
	}
	return s
}

// ownNames returns the placeholder for each name and UID in the tree.
func (t *tree) ownNames() map[string]string {
	names := map[string]string{t.root.Namespace: "<namespace>"}
	for _, n := range slices.Concat(t.before.nodes, t.after.nodes) {
		what := cmp.Or(n.path, "composite")
		// A name that a template builds from the claim's is told by that.
		if n.path == "" || object.String(n.intent, "metadata", "generateName") != "" {
			names[n.ref.Name] = "<" + what + ">"
		}
		names[object.String(n.object, "metadata", "uid")] = "<uid of " + what + ">"
	}
	for _, c := range t.changes {
		if c.owner != nil && !c.isLater() {
			names[c.ref.Name] = "<" + c.path + ">"
		}
	}
	names[t.root.Name] = "<claim>"
	delete(names, "")
	return names
}

func (p *planner) assemble(trees []*tree) *Plan {
	plan := &Plan{Counts: map[Action]int{}, Groups: []Group{}}
	for _, e := range p.edits {
		if !e.hidden {
			plan.Edits = append(plan.Edits, e.Edit)
		}
	}
	for _, k := range p.packages {
		if k.result.Action != "" {
			plan.Packages = append(plan.Packages, k.result)
		}
	}
	affected, lost := map[*tree]bool{}, map[string]bool{}
	for _, g := range groupChanges(trees) {
		like := g.like
		group := Group{
			Action: like.action, Kind: like.ref.Kind, Resource: like.path, Message: like.message, Fields: like.fields,
			DataLoss: like.dataLoss, Later: like.isLater(),
		}
		for _, s := range g.members {
			member := Member{Claim: kube.Ref(s.tree.root), Object: s.object}
			if g.general {
				member.Fields = s.fields
			}
			if s.dataLoss {
				lost[s.ref.ID()] = true
			}
			plan.MayLoseData = plan.MayLoseData || s.mayLoseData
			if s.tried {
				group.DryRuns++
			}
			group.Sampled = group.Sampled || group.DryRuns > 0 && !s.tried && s.writes()
			if s.action != Unaffected {
				affected[s.tree] = true
			}
			group.Members = append(group.Members, member)
		}
		slices.SortStableFunc(group.Members, func(a, b Member) int {
			return strings.Compare(a.Claim.String(), b.Claim.String())
		})
		plan.Counts[group.Action] += len(group.Members)
		plan.Groups = append(plan.Groups, group)
	}
	plan.Claims, plan.DataLoss, plan.Consents = len(affected), len(lost), p.consents(trees)
	return plan
}
