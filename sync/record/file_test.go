package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config/problem"
)

func open(t *testing.T, text string) (*File, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "seen.yaml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(name)
}

func add(t *testing.T, text string, seen Seen) *Result {
	t.Helper()
	f, err := open(t, text)
	if err != nil {
		t.Fatal(err)
	}
	result, err := f.Add(&seen)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func images(refs ...string) (seen Seen) {
	for _, ref := range refs {
		seen.Images = append(seen.Images, Entry{Image: ref, Pulled: time.Now().Add(-time.Minute)})
	}
	return seen
}

func TestAnEntryGoesWhereItSortsAndTheRestStays(t *testing.T) {
	const added = "- r.example/m:1\n"
	for name, c := range map[string]struct{ before, after string }{
		"an empty file":          {"", header + "recording: 1\n\nimages:\n  " + added},
		"only comments":          {"# mine", "# mine\nrecording: 1\n\nimages:\n  " + added},
		"a key with none":        {"images: # soon\ncharts:\n", "recording: 1\nimages: # soon\n  " + added + "charts:\n"},
		"an empty list":          {"images: []\n", "recording: 1\nimages:\n  " + added},
		"brackets":               {"images: [a:1] # mine\n", "recording: 1\nimages: # mine\n  - a:1\n  " + added},
		"brackets amid a layout": {"recording: 1   # v\n\n# a\nimages: [\n  a:1,\n]\n\n# b\ncharts:   []\n", "recording: 1   # v\n\n# a\nimages:\n  - a:1\n  " + added + "\n# b\ncharts:   []\n"},
		"an end marker":          {"recording: 1\nimages:\n- a:1\n...\n", "recording: 1\nimages:\n- a:1\n" + added + "...\n"},
		"one value":              {"images: a:1\n", "recording: 1\nimages:\n  - a:1\n  " + added},
		"JSON":                   {`{"images": ["z:1"]}`, "recording: 1\n\"images\":\n  " + added + "  - \"z:1\"\n"},
		"CRLF and a BOM":         {"\ufeffimages:\r\n- a:1", "recording: 1\r\nimages:\r\n- a:1\r\n- r.example/m:1\r\n"},
		"comments":               {"---\nrecording: 1\nimages:\n- a:1   # one\n\n# of z\n- z:1\n- b:1\n", "---\nrecording: 1\nimages:\n- a:1   # one\n" + added + "\n# of z\n- z:1\n- b:1\n"},
		"an item of lines":       {"recording: 1\nimages:\n    -\n      repo: z\n", "recording: 1\nimages:\n    " + added + "    -\n      repo: z\n"},
		"a list after it":        {"recording: 1\nimages:\n- repo: a\n  # why\n\n# next\ncharts:\n", "recording: 1\nimages:\n- repo: a\n  # why\n" + added + "\n# next\ncharts:\n"},
		"a range of latest":      {"recording: 1\nimages:\n- {repo: r.example/m, latest: 1}\n", "recording: 1\nimages:\n- {repo: r.example/m, latest: 1}\n" + added},
	} {
		t.Run(name, func(t *testing.T) {
			got := string(add(t, c.before, images("r.example/m:1")).Text)
			if got != c.after {
				t.Errorf("got\n%s\nwant\n%s", got, c.after)
			}
			if again := add(t, got, images("r.example/m:1")); again.Text != nil {
				t.Errorf("a second run wrote\n%s", again.Text)
			}
		})
	}
}

func TestWhatAPersonHasWidenedOrCommentedOutIsNotAddedAgain(t *testing.T) {
	seen := images("docker.io/library/nginx:1.27.3", "r.example/debug:1")
	seen.Charts = []Entry{{Repo: "https://c.example", Name: "db", Versions: "v1.2.3"}, {Repo: "https://c.example", Name: "web", Versions: "1.0.0", Images: "none"}}
	result := add(t, `
charts:
  - {repo: "https://C.example/", name: db, versions: ^1, values: [../prod.yaml]}
  # - {repo: https://c.example, name: web, versions: 1.0.0, images: none} # why
images:
  - {repo: nginx, versions: ~1.27}
#  - r.example/debug:1
`, seen)
	if result.Text != nil || result.Removed.Len() != 2 {
		t.Errorf("it left out %v, and wrote\n%s", result.Removed, result.Text)
	}
}

func TestAnEntryThatWasEditedAndThenCommentedOutStaysOut(t *testing.T) {
	seen := images("docker.io/library/redis:7", "r.example/debug:1")
	seen.Charts = []Entry{{Repo: "https://c.example", Name: "web", Versions: "1.0.0"}}
	result := add(t, `
charts:
  # - {repo: "https://c.example", name: web, versions: 1.0.0, values: [{a: 1}]}
images:
  # - "r.example/debug:1" # mine
  # - redis:7 is only for tests
`, seen)
	if result.Text != nil || result.Removed.Len() != 3 {
		t.Errorf("it left out %v, and wrote\n%s", result.Removed, result.Text)
	}
}

func TestNoImageGetsIntoRehearsedThroughAnAlias(t *testing.T) {
	f, err := open(t, "images: &all\n- a:1\nrehearsed: *all\n")
	if err != nil {
		t.Fatal(err)
	}
	if result, err := f.Add(new(images("r.example/m:1"))); problem.KindOf(err) != problem.Misuse {
		t.Errorf("got %v and\n%s", err, result.Text)
	}
}

func TestARemovedEntryComesBackOnlyWithANewPullOrANewFile(t *testing.T) {
	seen := images("r.example/debug:1")
	seen.Written = add(t, "", seen).Written
	if result := add(t, "images:\n", seen); result.Added.Len() != 0 || result.Removed.Len() != 1 {
		t.Errorf("the old pull added %v", result.Added)
	}
	if add(t, "", seen).Added.Len() != 1 {
		t.Error("a new file lacks it")
	}
	seen.Images[0].Pulled = time.Now().Add(time.Minute)
	if add(t, "images:\n", seen).Added.Len() != 1 {
		t.Error("a new pull added nothing")
	}
}

func TestAnyOtherFileIsRefused(t *testing.T) {
	for _, text := range []string{"listen: [':5000']\nimages: [a]", "apiVersion: v1\nkind: Pod", "images: [a", "- a", "text", "format: 1\nimages: []", "recording: 2", "\x00"} {
		if _, err := open(t, text); problem.KindOf(err) != problem.Misuse {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzAdd(f *testing.F) {
	for _, seed := range []string{"", "{}", "~", "images: [a]", "images: &a\n- a\n...\n", "  images:\n  - a", "charts:\n- {repo: 'oci://a.b', name: c}\nimages: ~"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := open(t, text)
		if err != nil {
			return
		}
		result, err := file.Add(new(images("r.example/m:1")))
		if err != nil || result.Text == nil {
			return
		}
		after, err := open(t, string(result.Text))
		if err != nil || len(after.has.Images) != len(file.has.Images)+1 || len(after.has.Charts) != len(file.has.Charts) {
			t.Errorf("%q became %q (%v)", text, strings.TrimPrefix(string(result.Text), header), err)
		}
	})
}
