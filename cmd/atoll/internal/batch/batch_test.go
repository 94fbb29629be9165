package batch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writes chan string

func (w writes) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestWritesAreJoinedUntilAMomentHasPassedOrMuchHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(writes, 10)
		w := NewWriter(out)
		much := strings.Repeat("x", size)
		fmt.Fprint(w, "a")
		fmt.Fprint(w, "b")
		time.Sleep(2 * delay)
		fmt.Fprint(w, much)
		fmt.Fprint(w, "c")
		w.Flush()
		close(out) // a later write would panic
		time.Sleep(2 * delay)

		var got []string
		for text := range out {
			got = append(got, text)
		}
		if !slices.Equal(got, []string{"ab", much, "c"}) {
			t.Errorf("it wrote %.10q", got)
		}
	})
}
