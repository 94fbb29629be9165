package sandbox

import (
	"slices"
	"sync"
)

// idleChildren holds the children that have answered, for as long as another call of their series is expected.
type idleChildren struct {
	mu       sync.Mutex
	expected map[string]int // by series
	children []*child
}

// Expect says that a call of a series is coming, and done that it is over. While one is expected, the calls of that
// series take over one another's children, with what the work has kept there. No child outlives the last done.
func (j *Job[In, Out]) Expect(series string) (done func()) {
	j.idle.count(series, 1)
	return func() {
		for _, c := range j.idle.count(series, -1) {
			c.end()
		}
	}
}

// count changes the number of expected calls, and returns the children that none is left for.
func (i *idleChildren) count(series string, change int) (unwanted []*child) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.expected[series] += change
	if i.expected[series] > 0 {
		return nil
	}
	delete(i.expected, series)
	var kept []*child
	for _, c := range i.children {
		if c.series == series {
			unwanted = append(unwanted, c)
		} else {
			kept = append(kept, c)
		}
	}
	i.children = kept
	return unwanted
}

// keep reports whether it has taken the child.
func (i *idleChildren) keep(c *child) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.expected[c.series] == 0 {
		return false
	}
	i.children = append(i.children, c)
	return true
}

// take returns a child of the series, or nil. Then it ends another's, so that there are never more children than turns.
func (i *idleChildren) take(series string, limits Limits) *child {
	fits := func(c *child) bool { return c.series == series && c.limits == limits }
	c := i.remove(fits)
	if c != nil && !fits(c) {
		c.end()
		return nil
	}
	return c
}

// remove takes out the first child that fits, else the oldest, else nil.
func (i *idleChildren) remove(fits func(*child) bool) *child {
	i.mu.Lock()
	defer i.mu.Unlock()
	if len(i.children) == 0 {
		return nil
	}
	index := max(slices.IndexFunc(i.children, fits), 0)
	c := i.children[index]
	i.children = slices.Delete(i.children, index, index+1)
	return c
}
