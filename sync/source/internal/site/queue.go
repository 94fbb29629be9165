package site

import "errors"

// A cluster converges in any order, since its controllers try again. So a reader that lacks an
// object is parked until that is applied. When nothing else can run, the wait that is least
// likely to be rewarded is ended, and its readers go on with what there is.

// patience says what a reader waits for. The lower ones are given up first.
type patience int

const (
	forSecret   patience = iota // most are made in the cluster
	forNearer                   // another cluster's folder has the object, and this one's may get its own
	forOptional                 // any other that the reader can do without
	forAll                      // all objects of a type
	forRequired                 // a chart may yet render it
	forUsers                    // another reader may yet look it up
)

// name is an object's, in any namespace.
type name struct {
	Type
	name string
}

// awaited is the error of a lookup that cannot be answered yet.
type awaited struct {
	name
	cluster  string
	patience patience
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
	scope  *Scope
	object *Object
	read   Reader
}

type queue struct {
	ready  []task
	parked map[awaited][]task
	// waits holds the keys of parked in the order of their coming, and byName by what ends them.
	waits   [forUsers + 1][]awaited
	byName  map[name][]awaited
	givenUp map[awaited]bool
}

func newQueue() queue {
	return queue{parked: map[awaited][]task{}, byName: map[name][]awaited{}, givenUp: map[awaited]bool{}}
}

func (q *queue) park(t task, a awaited) {
	if len(q.parked[a]) == 0 {
		q.waits[a.patience] = append(q.waits[a.patience], a)
		q.byName[a.name] = append(q.byName[a.name], a)
	}
	q.parked[a] = append(q.parked[a], t)
}

// arrived wakes the readers that wait for an object.
func (q *queue) arrived(n name) {
	for _, a := range q.byName[n] {
		q.wake(a)
	}
	delete(q.byName, n)
}

func (q *queue) wake(a awaited) {
	q.ready = append(q.ready, q.parked[a]...)
	delete(q.parked, a)
}

// next returns a task that can run, if need be by giving up a wait of at most the longest patience.
func (q *queue) next(longest patience) (task, bool) {
	for p := forSecret; len(q.ready) == 0 && p <= longest; {
		if len(q.waits[p]) == 0 {
			p++
			continue
		}
		a := q.waits[p][0]
		q.waits[p] = q.waits[p][1:]
		if len(q.parked[a]) > 0 {
			q.givenUp[a] = true
			q.wake(a)
		}
	}
	if len(q.ready) == 0 {
		return task{}, false
	}
	t := q.ready[0]
	q.ready = q.ready[1:]
	return t, true
}
