package parallel

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestALimitHoldsForEachKeyAloneAndKeepsNoIdleKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := NewLimit[string](2)
		var releases []func()
		for _, key := range []string{"a", "a", "b"} {
			release, err := limit.Acquire(t.Context(), key)
			if err != nil {
				t.Fatal(err)
			}
			releases = append(releases, release)
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := limit.Acquire(brief, "a"); err == nil {
			t.Error("a third caller got a turn")
		}
		for _, release := range releases {
			release()
		}
		if len(limit.keys) > 0 {
			t.Errorf("it keeps %v", limit.keys)
		}
	})
}
