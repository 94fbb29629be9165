package graph

import (
	"iter"
	"slices"
)

// Out yields each edge that leads from n to a node that it has or needs.
func (n *Node) Out() iter.Seq[*Edge] { return n.edgesOut(n.Children, n.Edges) }

// Dependencies is [Node.Out] for those of a chart.
func (n *Node) Dependencies() iter.Seq[*Edge] {
	return n.edgesOut(slices.DeleteFunc(slices.Clone(n.ownEdges()), func(e *Edge) bool { return e.Kind != Dependency }))
}

// ownEdges leaves out those to images. Each root adds its own of them, and one chart can have thousands of roots.
func (n *Node) ownEdges() []*Edge { return n.Edges[:n.firstImage] }

func (n *Node) ownOut() iter.Seq[*Edge] { return n.edgesOut(n.Children, n.ownEdges()) }

func (n *Node) edgesOut(lists ...[]*Edge) iter.Seq[*Edge] {
	return func(yield func(*Edge) bool) {
		for _, edges := range lists {
			for _, e := range edges {
				if e.To != nil && e.To != n && !e.Excused() && !yield(e) {
					return
				}
			}
		}
	}
}

// Reach returns n and the nodes that it leads to, less those in seen, and adds them to seen.
// Each comes before all that it leads to; a cycle is cut where it closes. follow may be nil.
func (n *Node) Reach(seen map[*Node]bool, follow func(*Edge) bool) []*Node {
	return n.reach(seen, (*Node).Out, follow)
}

func (n *Node) reach(seen map[*Node]bool, out func(*Node) iter.Seq[*Edge], follow func(*Edge) bool) []*Node {
	var found []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for e := range out(n) {
			if follow == nil || follow(e) {
				visit(e.To)
			}
		}
		found = append(found, n)
	}
	visit(n)
	slices.Reverse(found)
	return found
}

// Dependents returns the edges that lead to each node from another.
func (g *Graph) Dependents() map[*Node][]*Edge {
	dependents := map[*Node][]*Edge{}
	for _, n := range g.Nodes() {
		for e := range n.Out() {
			dependents[e.To] = append(dependents[e.To], e)
		}
	}
	return dependents
}

// Charts returns a chart and those of its dependencies, at any depth, that can be read.
func (n *Node) Charts() []*Node {
	return n.reach(map[*Node]bool{}, (*Node).Dependencies, func(e *Edge) bool { return e.To.Archive != nil })
}

// Parts returns the platforms, signatures and variants of nodes.
func Parts(nodes []*Node) map[*Node]bool {
	parts := map[*Node]bool{}
	for _, n := range nodes {
		for e := range n.Out() {
			if e.Kind.Part() {
				parts[e.To] = true
			}
		}
	}
	return parts
}
