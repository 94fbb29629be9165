package site

import (
	"cmp"
	"container/heap"
	"errors"
	"slices"
)

// A cluster converges in any order, since its controllers try again. So a reader that lacks an
// object is parked until that is applied. When nothing else can run, the wait that is least
// likely to be rewarded is ended, and its reader goes on with what there is. The others keep
// waiting, since that one may yet apply what they lack.

// waitPriority says what kind of thing a reader waits for. Waits of a lower priority are given up first.
type waitPriority int

const (
	forExact    waitPriority = iota // the cluster has the object with no namespace, and may get one in the right namespace
	forSecret                       // most are made in the cluster
	forNearer                       // another cluster's folder has the object, and this one's may get its own
	forOptional                     // any other that the reader can do without
	forAll                          // all objects of a type
	forRequired                     // a chart may yet render it
	forUsers                        // another reader may yet look it up
)

// awaited is the error of a lookup that cannot be answered yet.
type awaited struct {
	ref      Ref
	cluster  string
	priority waitPriority
}

func (awaited) Error() string { return "waiting for an object" }

// Waits reports whether err only means that a lookup cannot be answered yet.
func Waits(err error) bool {
	_, waits := awaitedBy(err)
	return waits
}

func awaitedBy(err error) (awaited, bool) { return errors.AsType[awaited](err) }

// task is an object that a reader has yet to finish.
type task struct {
	scope   *Scope
	object  *Object
	read    Reader
	givenUp []awaited
}

// wait is a parked task.
type wait struct {
	awaited
	task  *task
	ended bool
}

type queue struct {
	ready   []*task
	running *task
	// parked and waits both have each wait, also for a while after it has ended.
	parked map[slot][]*wait
	waits  waitHeap
	// listedGaveUp means that a reader of a listed source has gone on without an object.
	listedGaveUp bool
}

// await returns a as an error, unless the reader that runs has waited for it in vain.
func (q *queue) await(a awaited) error {
	if q.running != nil && slices.Contains(q.running.givenUp, a) {
		return nil
	}
	return a
}

func (q *queue) park(t *task, a awaited) {
	w := &wait{awaited: a, task: t}
	heap.Push(&q.waits, w)
	for _, at := range a.ref.slots(a.cluster) {
		q.parked[at] = append(q.parked[at], w)
	}
}

// arrived wakes the readers that wait for an object.
func (q *queue) arrived(at slot) {
	for _, w := range q.parked[at] {
		q.wake(w)
	}
	delete(q.parked, at)
}

func (q *queue) wake(w *wait) {
	if !w.ended {
		w.ended = true
		q.ready = append(q.ready, w.task)
	}
}

// next returns a task that can run, or nil. If none is ready, it gives up a wait whose priority is at most longest.
func (q *queue) next(longest waitPriority) *task {
	for len(q.ready) == 0 && len(q.waits) > 0 && q.waits[0].priority <= longest {
		w := heap.Pop(&q.waits).(*wait)
		if !w.ended {
			w.task.givenUp = append(w.task.givenUp, w.awaited)
			if w.priority != forUsers && !w.task.scope.entry.unlisted {
				q.listedGaveUp = true
			}
			q.wake(w)
		}
	}
	q.running = nil
	if len(q.ready) > 0 {
		q.running = q.ready[0]
		q.ready = q.ready[1:]
	}
	return q.running
}

// waitHeap has the wait on top that is given up first. That does not depend on the order of their
// coming. Of two equal ones it is that of the shorter chain, whose reader is likelier to apply more.
type waitHeap []*wait

func (h waitHeap) Less(i, j int) bool {
	a := h[i]
	b := h[j]
	return cmp.Or(
		cmp.Compare(a.priority, b.priority),
		cmp.Compare(a.task.scope.depth, b.task.scope.depth),
		compareObjects(a.task.object, b.task.object),
		cmp.Compare(a.task.scope.cluster, b.task.scope.cluster),
	) < 0
}

func (h waitHeap) Len() int      { return len(h) }
func (h waitHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *waitHeap) Push(w any)   { *h = append(*h, w.(*wait)) }

func (h *waitHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
