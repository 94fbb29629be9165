package site

// anywhere is the namespace or the cluster of a slot that has the objects of all.
const anywhere = "*"

// slot is a place in the index. Many namespaces and clusters use the same names, and a lookup must not go through them all.
type slot struct {
	Ref
	cluster string
}

// addToIndex makes an object known to lookups, and wakes the readers that wait for it.
func (s *Site) addToIndex(o *Object) {
	t := o.Type()
	s.ofType[t] = append(s.ofType[t], o)
	for _, cluster := range []string{o.scope.cluster, anywhere} {
		for _, namespace := range []string{o.Namespace, anywhere} {
			at := slot{Ref: Ref{Type: t, Namespace: namespace, Name: o.Name}, cluster: cluster}
			s.index[at] = append(s.index[at], o)
			s.queue.arrived(at)
		}
	}
}

// slots returns those that have what r may mean in a cluster.
func (r Ref) slots(cluster string) []slot {
	other := r
	if r.Namespace == "" {
		other.Namespace = anywhere
		return []slot{{Ref: other, cluster: cluster}}
	}
	other.Namespace = ""
	return []slot{{Ref: r, cluster: cluster}, {Ref: other, cluster: cluster}}
}

func (s *Site) candidates(ref Ref, cluster string) (objects []*Object) {
	for _, at := range ref.slots(cluster) {
		objects = append(objects, s.index[at]...)
	}
	return objects
}
