package disk

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestWritersShareOnlyASyncThatBeginsAfterTheyAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g syncGroup
		var begun atomic.Int64
		outcome := make(chan error)
		returned := make(chan error, 5)
		ask := func() {
			returned <- g.do("/folder", func(string) error {
				begun.Add(1)
				return <-outcome
			})
		}
		for range cap(returned) {
			go ask()
			synctest.Wait()
		}
		outcome <- nil
		synctest.Wait()
		if len(returned) != 1 || <-returned != nil {
			t.Fatal("the first sync was not for the first writer alone")
		}
		failed := errors.New("failed")
		outcome <- failed
		for range cap(returned) - 1 {
			if err := <-returned; !errors.Is(err, failed) {
				t.Errorf("a later writer got %v", err)
			}
		}
		if begun.Load() != 2 || len(g.folders) != 0 {
			t.Errorf("there were %d syncs, and %v is left", begun.Load(), g.folders)
		}
	})
}
