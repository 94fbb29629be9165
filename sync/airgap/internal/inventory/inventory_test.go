package inventory

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"
)

var some = digest.FromString("some")

func sample() *Inventory {
	return &Inventory{
		Wanted: []Miss{{Index, "charts.example"}, ManifestMiss("ghcr.io/a", "1"), ManifestMiss("ghcr.io/a", some.String()), {Tags, "ghcr.io/b"}},
		Held:   map[Held]bool{{true, "charts/web", "1.0.0_b", some, "aa", ""}: true, {false, "team/app", "", some, "bb", ""}: true},
		Blobs:  map[digest.Digest]bool{some: true},
	}
}

func TestAnInventoryIsSortedLinesThatReadBackEvenFromWindows(t *testing.T) {
	want := "atoll-inventory 1\n" + preamble + strings.ReplaceAll(`
wanted index charts.example
wanted manifest ghcr.io/a:1
wanted manifest ghcr.io/a@DIGEST
wanted tags ghcr.io/b

chart charts/web:1.0.0_b DIGEST aa
image team/app DIGEST bb

blob DIGEST
`, "DIGEST", some.String())
	if diff := cmp.Diff(want, string(sample().Encode())); diff != "" {
		t.Error(diff)
	}
	got, err := Read(strings.NewReader("\ufeff" + strings.ReplaceAll(want, "\n", "\r\n")))
	if diff := cmp.Diff(sample(), got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

// endlessComments never runs out.
type endlessComments struct{}

func (endlessComments) Read(p []byte) (int, error) {
	return copy(p, "#"+strings.Repeat(" ", 2000)+"\n"), nil
}

func TestABadInventoryIsRefusedWithItsLine(t *testing.T) {
	const head = "atoll-inventory 1\n"
	many := head
	for i := range MaxMisses + 1 {
		many += fmt.Sprintf("wanted tags a.example/%d\n", i)
	}
	for file, want := range map[string]string{
		"":                                     "it is not an inventory",
		"atoll-inventory 3":                    `it has format "3"`,
		head + "\nblob sha256:12":              "line 3: invalid checksum digest length",
		head + "image ../x " + string(some):    "line 2: it is no wanted",
		head + "image ../x sha256:12 aa":       `line 2: "../x" is not a name`,
		head + "wanted manifest a.example/b":   "is not a miss",
		head + "wanted manifest original/a:1":  "is not a miss",
		head + "wanted manifest a/b:1?ns=c":    "is not a miss",
		head + "wanted tags a.example/b:1":     "is not a miss",
		head + "wanted shell a.example/b":      "is not a miss",
		head + strings.Repeat("x", maxLine+10): "line 2: it is too long",
		many:                                   "line 1002: it is past the limit of 1000 misses",
	} {
		if _, err := Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", file, err, want)
		}
	}
	if _, err := Read(io.MultiReader(strings.NewReader(head), endlessComments{})); err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("an endless file gave %v", err)
	}
}

func FuzzWhatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	f.Add(sample().Encode())
	f.Fuzz(func(t *testing.T, file []byte) {
		first, err := Read(bytes.NewReader(file))
		if err != nil {
			return
		}
		if second, err := Read(bytes.NewReader(first.Encode())); err != nil || !bytes.Equal(first.Encode(), second.Encode()) {
			t.Errorf("it does not read back (%v):\n%s", err, first.Encode())
		}
	})
}
