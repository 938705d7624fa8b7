package soak

import (
	"fmt"
	"slices"
	"strings"
)

// A check is a way in which the engine can be found at fault.
type check string

const (
	checkMissing     check = "missing"
	checkWrong       check = "wrong"
	checkLeaked      check = "leaked"
	checkDuplicated  check = "duplicated"
	checkDeleted     check = "deleted"
	checkReplaced    check = "replaced"
	checkChanged     check = "changed by a restore"
	checkOrder       check = "out of order"
	checkRepeated    check = "repeated"
	checkInterrupted check = "interrupted"
)

type finding struct {
	check       check
	key, detail string
}

// findings are an error, unless there are none.
type findings []finding

func (all findings) Error() string {
	const shown = 30
	var lines []string
	for _, f := range all {
		lines = append(lines, fmt.Sprintf("  %s is %s. %s", f.key, f.check, f.detail))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%d findings:\n%s", len(all), strings.Join(lines[:min(len(lines), shown)], "\n"))
}

func (all findings) orNil() error {
	if len(all) == 0 {
		return nil
	}
	return all
}

func (t *observed) String() string {
	return fmt.Sprintf("%s (%s)", key(t.GetKind(), t.GetNamespace(), t.GetName()), t.GetUID())
}

// audit returns each difference between what there is and what is wanted.
func audit(w wants, present []*observed) findings {
	out, d := auditWanted(w, present), newDirectory(present)
	for _, t := range present {
		if _, ok := w[t.key]; !ok {
			out = append(out, finding{checkLeaked, t.key, fmt.Sprintf("%s has %v", t, t.facts(d))})
		}
	}
	return out
}

// auditWanted is an audit that ignores the objects that are not wanted.
func auditWanted(w wants, present []*observed) findings {
	var out findings
	keyed := byKey(present)
	w = w.withHolds(keyed).withInterruptions(keyed)
	d, seen := newDirectory(present), map[string][]*observed{}
	for _, t := range present {
		wanted, ok := w[t.key]
		if !ok {
			continue
		}
		if seen[t.key] = append(seen[t.key], t); len(seen[t.key]) > max(wanted.most, 1) {
			out = append(out, finding{checkDuplicated, t.key, fmt.Sprint("There are ", seen[t.key])})
		} else if diff := differences(wanted.facts.withBackedUp(t), t.facts(d)); diff != "" {
			out = append(out, finding{checkWrong, t.key, fmt.Sprintf("%s has %s", t, diff)})
		}
	}
	for k, wanted := range w {
		if seen[k] == nil && !wanted.optional {
			out = append(out, finding{check: checkMissing, key: k})
		}
	}
	return out
}

func differences(wanted, got facts) string {
	var out []string
	for _, either := range []facts{wanted, got} {
		for name := range either {
			if wanted[name] != got[name] && wanted[name] != anyValue {
				out = append(out, fmt.Sprintf("%s %q, want %q", name, got[name], wanted[name]))
			}
		}
	}
	slices.Sort(out)
	return strings.Join(slices.Compact(out), "; ")
}
