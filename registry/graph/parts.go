package graph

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
