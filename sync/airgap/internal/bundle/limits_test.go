package bundle

import (
	"strings"
	"testing"
)

func TestALargeRecordMayHaveMoreObjectsOnlyIfTheyAreSpreadThin(t *testing.T) {
	for padding, allowed := range map[int]bool{0: false, minBytesPerObject: true} {
		// It is no JSON, so that the parser ends at once where the limits let it begin.
		content := "x" + strings.Repeat("{"+strings.Repeat(" ", padding), maxJSONObjects+1)
		err := decodeJSON(recordFile, []byte(content), new(string))
		if refused := strings.Contains(err.Error(), "past the limits"); refused == allowed {
			t.Errorf("with %d bytes between objects: %v", padding, err)
		}
	}
}

func TestOnlyABundleMayHaveMoreEntries(t *testing.T) {
	for first, want := range map[string]int{partsFile: maxBundleEntries, "manifest.json": maxEntries} {
		entries := newTarEntries(nil)
		entries.noteForm(entry{name: first})
		entries.noteForm(entry{name: recordFile})
		if entries.limit != want {
			t.Errorf("after %s the limit is %d, want %d", first, entries.limit, want)
		}
	}
}
