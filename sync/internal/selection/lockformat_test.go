package selection

import (
	"reflect"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/sync/report"
)

var (
	firstDigest, secondDigest = digest.FromString("1").String(), digest.FromString("2").String()

	lockedWeb  = "  - {repo: 'oci://a.example/b', name: web, version: 1.0.0, digest: " + firstDigest + ", manifest: " + secondDigest + "}\n"
	lockedTool = "  - {image: 'a.example/tool:1', digest: " + secondDigest + "}\n"
	soundLock  = "format: 1\ncharts:\n" + lockedWeb + "images:\n" + lockedTool
)

func TestADamagedLockIsRefusedWithItsFault(t *testing.T) {
	with := func(old, replacement string) string { return strings.Replace(soundLock, old, replacement, 1) }
	tests := []struct{ name, text, want string }{
		{"empty", "", "it has no format"},
		{"another file", "dependencies: []", "line 1: field dependencies not found;"},
		{"merge conflict", with("images:", "<<<<<<< HEAD\nimages:"), "not a valid lock: line 4"},
		{"cut between entries", "format: 1\ncharts:\n" + lockedWeb, "may be cut off"},
		{"two in one", soundLock + "---\n" + soundLock, "more than one YAML document"},
		{"newer", "format: 3\ncharts: {}", "upgrade Atoll"},
		{"cut before its files", "format: 2\ncharts: []\nimages: []", "cut off"},
		{"cut in a sum", "format: 2\ncharts: []\nimages: []\nfiles: [{url: 'https://x.io/a', sha256: ab}]", "no valid sha256"},
		{"no repository", with("oci://a.example/b", "b"), "chart web 1.0.0 has no repository URL"},
		{"no version", with("version: 1.0.0,", ""), "chart web has no valid name and version"},
		{"short digest", with(firstDigest, firstDigest[:20]), "chart web 1.0.0 has no valid digest"},
		{"short manifest", with(secondDigest, secondDigest[:20]), "chart web 1.0.0 has no valid digest"},
		{"chart twice", with("images:", strings.Replace(lockedWeb, firstDigest, secondDigest, 1)+"images:"), "chart web 1.0.0 is pinned to two digests"},
		{"image twice", soundLock + strings.Replace(lockedTool, secondDigest, firstDigest, 1), "tool:1 is pinned to two digests"},
		{"image against its own digest", with("tool:1", "tool@"+firstDigest), "is pinned to two digests"},
		{"no image", with("tool:1", "Tool 1"), "is not an image reference"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := parseLock([]byte(tt.text)); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want it to say %q", err, tt.want)
			}
		})
	}
}

func FuzzALockThatIsReadIsTheSameWhenWrittenAgain(f *testing.F) {
	f.Add(soundLock)
	f.Add("{format: 1, charts: [], images: []}")
	f.Add("{format: 1, images: [], charts: [{repo: 'https://a.example', name: db, version: 1.10, standIn: true, digest: " + firstDigest + "}]}")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseLock([]byte(text))
		if err != nil {
			return
		}
		var result report.Report
		for _, c := range first.charts {
			result.Charts = append(result.Charts, report.Chart{
				Repo: c.Repo.URL().String(), Name: c.Name, Version: c.Version, Digest: c.Pin, Manifest: c.Manifest, VendoredFallback: c.Fallback,
			})
		}
		for ref, pin := range first.images {
			result.Images = append(result.Images, report.Image{Image: ref.String(), Digest: pin})
		}
		written, err := EncodeLock(&result)
		if err != nil {
			t.Fatal(err)
		}
		if second, err := parseLock(written); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v (%v) by way of:\n%s", first, second, err, written)
		}
	})
}
