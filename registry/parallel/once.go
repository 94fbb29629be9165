package parallel

import (
	"errors"
	"sync"
)

var errPanicked = errors.New("an earlier attempt panicked; see the log")

// Result does one piece of work one time, and gives every caller its outcome. It is smaller than a
// [sync.OnceValues], which counts where a walk keeps one for each tag. The zero value is ready to use.
type Result[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Do returns the outcome, from work if it is the first to ask.
func (r *Result[V]) Do(work func() (V, error)) (V, error) {
	r.once.Do(func() {
		r.err = errPanicked // net/http recovers from a panic, and other requests may ask after it
		r.value, r.err = work()
	})
	return r.value, r.err
}

// Once has a [Result] for each key. The zero value is ready to use.
type Once[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*Result[V]
}

// Do returns the outcome for key, from work if it is the first to ask.
func (o *Once[K, V]) Do(key K, work func() (V, error)) (V, error) {
	return o.resultOf(key).Do(work)
}

func (o *Once[K, V]) resultOf(key K) *Result[V] {
	o.mu.Lock()
	defer o.mu.Unlock()
	result, ok := o.results[key]
	if !ok {
		if o.results == nil {
			o.results = map[K]*Result[V]{}
		}
		result = &Result[V]{}
		o.results[key] = result
	}
	return result
}
