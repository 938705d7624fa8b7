package graph

import "slices"

// OrdersDeletion reports whether any resource depends on another.
func (g *graph) OrdersDeletion() bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return len(n.needs) > 0 })
}
