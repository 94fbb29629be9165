package parallel

import (
	"errors"
	"sync/atomic"
	"testing"
)

func TestTheWorkForAKeyIsDoneOnceForAllCallers(t *testing.T) {
	var once Once[int, int]
	var done atomic.Int32
	keys := []int{1, 2, 1, 2, 1, 2}
	Each(len(keys), keys, func(key int) {
		got, err := once.Do(key, func() (int, error) {
			done.Add(1)
			return -key, nil
		})
		if got != -key || err != nil {
			t.Errorf("the outcome for %d is %d, %v", key, got, err)
		}
	})
	if done.Load() != 2 {
		t.Errorf("the work was done %d times for 2 keys", done.Load())
	}
}

func TestWorkThatPanickedIsAnErrorToLaterCallers(t *testing.T) {
	var result Result[int]
	func() {
		defer func() { _ = recover() }()
		_, _ = result.Do(func() (int, error) { panic("a bug") })
	}()
	if _, err := result.Do(func() (int, error) { return 1, nil }); !errors.Is(err, errPanicked) {
		t.Errorf("a later caller got the error %v", err)
	}
}
