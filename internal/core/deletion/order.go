package deletion

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// An Order holds, for each object, those that it depends on, all by ID. It may
// have cycles.
type Order map[string][]string

// transitiveDependencies returns all that the given objects depend on, directly or not, each with
// the first of them that does.
func (o Order) transitiveDependencies(from []string) map[string]string {
	found := map[string]string{}
	for _, root := range from {
		for todo := []string{root}; len(todo) > 0; todo = todo[1:] {
			for _, id := range o[todo[0]] {
				if found[id] == "" {
					found[id], todo = root, append(todo, id)
				}
			}
		}
	}
	return found
}

func (o Order) reversed() Order {
	out := Order{}
	for id, needs := range o {
		for _, needed := range needs {
			out[needed] = append(out[needed], id)
		}
	}
	return out
}

// restrictTo returns the order of some objects. What one depended on through an
// object that is left out, it depends on directly.
func (o Order) restrictTo(ids sets.Set[string]) Order {
	out := Order{}
	for id := range ids {
		seen := sets.New(id)
		for todo := slices.Clone(o[id]); len(todo) > 0; todo = todo[1:] {
			next := todo[0]
			switch {
			case seen.Has(next):
			case ids.Has(next):
				out[id] = append(out[id], next)
			default:
				todo = append(todo, o[next]...)
			}
			seen.Insert(next)
		}
		slices.Sort(out[id])
	}
	return out
}

// waves returns the wave of each object, from 0: one later than the last of its
// dependents. The objects of a cycle share a wave.
func (o Order) waves() map[string]int {
	// Kosaraju's algorithm yields the cycles with dependents first.
	var finished []string
	visited := sets.New[string]()
	for id := range o {
		finished = o.walk(id, visited, finished)
	}
	dependents, wave := o.reversed(), map[string]int{}
	clear(visited)
	for _, id := range slices.Backward(finished) {
		cycle, n := dependents.walk(id, visited, nil), 0
		for _, member := range cycle {
			for _, dependent := range dependents[member] {
				if earlier, outside := wave[dependent]; outside {
					n = max(n, earlier+1)
				}
			}
		}
		for _, member := range cycle {
			wave[member] = n
		}
	}
	return wave
}

// walk appends what is newly reached from id, depth first, and then id.
func (o Order) walk(id string, visited sets.Set[string], out []string) []string {
	if visited.Has(id) {
		return out
	}
	visited.Insert(id)
	for _, next := range o[id] {
		out = o.walk(next, visited, out)
	}
	return append(out, id)
}
