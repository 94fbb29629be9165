package store

import (
	"strings"
	"testing"
)

func FuzzPartialNotes(f *testing.F) {
	f.Add(`{"version":1,"size":9,"arrived":[{"start":0,"end":2},{"start":4,"end":6}]}6}]}`, int64(6))
	f.Add(`{"version":1,"size":9,"arrived":[{"start":4,"end":6},{"start":0,"end":5}]}`, int64(6))
	f.Add(`{"version":1,"size":9,"arrived":[{"start":-1,"end":7}]}`, int64(6))
	f.Fuzz(func(t *testing.T, text string, fileSize int64) {
		notes, ok := parseNotes(strings.NewReader(text), fileSize)
		if !ok {
			return
		}
		covered := notes.Arrived.total()
		for start, end := range notes.Arrived.gaps() {
			covered += max(0, min(end, fileSize)-start)
		}
		if covered != max(fileSize, 0) || fileSize > notes.Size {
			t.Errorf("%+v and its gaps cover %d bytes of a file of %d", notes, covered, fileSize)
		}
	})
}
