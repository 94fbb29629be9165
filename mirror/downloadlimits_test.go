package mirror

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"
)

func TestABlobDoesNotWaitLongForItsCopyFromAnotherHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := newBlobLocks()
		layer := digest.FromString("layer")
		began := time.Now()
		for _, host := range []string{"slow.example", "fast.example"} {
			if _, err := turns.take(t.Context(), host, layer); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(began); waited != otherHostTimeout {
			t.Errorf("it waited %s", waited)
		}
	})
}
