package manual

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// Atoll's own command lines are checked in cmd/atoll, and its configs in config.

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parseYAML(text string) (err error) {
	for documents := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		err = documents.Decode(new(map[string]any))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func TestEveryBlockParses(t *testing.T) {
	for _, block := range Blocks(t) {
		var err error
		switch block.Language {
		case "sh", "console":
			_, err = callsIn(script(block), "")
		case "yaml":
			err = parseYAML(block.Text)
		case "diff": // of YAML
			err = parseYAML(regexp.MustCompile(`(?m)^(-.*\n|[ +])`).ReplaceAllString(block.Text, ""))
		case "json":
			err = json.Unmarshal([]byte(block.Text), new(any))
		case "toml":
			err = toml.Unmarshal([]byte(block.Text), new(any))
		case "dockerfile":
			if !regexp.MustCompile(`^(FROM .+\n)((FROM|COPY|ENV|RUN|USER) .+\n)*$`).MatchString(block.Text) {
				err = errors.New("a line is no instruction")
			}
		case "text": // a diagram, or an inventory
		default:
			err = fmt.Errorf("this test cannot check a block of %q; name its language, or add that here", block.Language)
		}
		if err != nil {
			t.Errorf("%s: %v", block.Place, err)
		}
	}
}

func TestTheExamplesOfALockAndAnInventoryAreRead(t *testing.T) {
	a, abridged := harness.New(t), regexp.MustCompile(`sha256:\w*…`)
	a.Run("import", a.Write("web.tgz", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()))
	a.Write("locked.yaml", []byte("lock: example"))
	for _, format := range []struct {
		mark, command, answer string
		code                  int
	}{
		{"atoll-inventory 1\n", "export site.tar --dry-run --for example", "", 0},
		{"\nformat: 1\n", "verify --config locked.yaml", "registry.example/web:stable", 1},
	} {
		blocks := slices.DeleteFunc(Blocks(t), func(block Excerpt) bool { return !strings.Contains(block.Text, format.mark) })
		if len(blocks) == 0 {
			t.Errorf("no example has %q", format.mark)
		}
		for _, block := range blocks {
			a.Write("example", []byte(abridged.ReplaceAllString(block.Text, "sha256:"+strings.Repeat("0", 64))))
			a.Exit(format.code, harness.Args(format.command), format.answer)
		}
	}
}

func TestMakeHasEachTargetAndVariable(t *testing.T) {
	makefile := readFile(t, "Makefile")
	for _, included := range regexp.MustCompile(`(?m)^include (\S+)`).FindAllStringSubmatch(makefile, -1) {
		makefile += readFile(t, included[1])
	}
	for _, call := range Calls(t, "make") {
		for _, arg := range call.Args {
			want := "\n" + arg + ":"
			if variable, _, ok := strings.Cut(arg, "="); ok {
				want = "$(" + variable + ")"
			}
			if !strings.Contains(makefile, want) {
				t.Errorf("%s: the Makefile has no %s", call.Place, arg)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, anchors := Pages(t), map[string][]string{}
	for _, page := range pages {
		anchors[page.Name] = page.Anchors
	}
	inReadme := map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, link := range page.Links {
			to, err := url.Parse(link.Text)
			if err != nil {
				t.Fatalf("%s: %v", link.Place, err)
			} else if to.IsAbs() {
				continue
			}
			file := page.Name
			if to.Path != "" {
				file = path.Join(path.Dir(page.Name), to.Path)
			}
			inReadme[file] = inReadme[file] || page.Name == "README.md"
			if _, err := os.Stat(filepath.Join(harness.Root(), file)); err != nil {
				t.Errorf("%s: there is no %s", link.Place, file)
			} else if to.Fragment != "" && !slices.Contains(anchors[file], to.Fragment) {
				t.Errorf("%s: %s has no heading for #%s", link.Place, file, to.Fragment)
			}
		}
	}
	for _, page := range pages {
		if !inReadme[page.Name] {
			t.Errorf("README.md does not link to %s", page.Name)
		}
	}
}

func TestNoPageHoldsAMergeConflict(t *testing.T) {
	for _, page := range Pages(t) {
		harness.Lacks(t, readFile(t, page.Name), "\n<<<<<<< ", "\n>>>>>>> ")
	}
}

func TestAStepShowsOnlyTheOutputThatFitsIt(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		want          bool
	}{
		{"a\nb (…)", "b (1 kB)\na\n", true},
		{"a\n…", "b\na\nc\n", true},
		{"", "", true},
		{"a", "a\nb\n", false},
		{"a\na\n…", "a\nb\n", false},
		{"1 image", "11 images\n", false},
		{"", "a\n", false},
	} {
		if got := (Step{Output: linesOf(c.shown)}).Shows(c.output); got != c.want {
			t.Errorf("%q shows %q: got %t", c.shown, c.output, got)
		}
	}
}

// A manual that only grows becomes a specification. To add to it, move a detail to the code.
func TestTheManualStaysShort(t *testing.T) {
	const maxWords = 33_000
	var words int
	for _, page := range Pages(t) {
		if page.Name == "README.md" || path.Dir(page.Name) == "docs" {
			words += len(strings.Fields(readFile(t, page.Name)))
		}
	}
	if words > maxWords {
		t.Errorf("the manual and the README have %d words, and may have %d", words, maxWords)
	}
}
