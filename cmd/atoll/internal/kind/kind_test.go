package kind

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
)

func TestOnlyFilesThatAreStillAsWrittenAreChanged(t *testing.T) {
	n := node{files: map[string]string{
		"same/hosts.toml":     mark("atoll", "a"),
		"stale/hosts.toml":    mark("atoll", "b"),
		"moved/hosts.toml":    mark("cache", "a"),
		"dropped/hosts.toml":  mark("atoll", "a"),
		"edited/hosts.toml":   mark("atoll", "a") + "\nskip_verify = true",
		"users/hosts.toml":    "a",
		"empty/hosts.toml":    "",
		"linked":              "",
		"unwanted/hosts.toml": "a",
	}}
	wanted := map[string]string{}
	for _, host := range strings.Fields("new same stale moved edited users empty linked") {
		wanted[host+"/hosts.toml"] = mark("atoll", "a")
	}
	for want, files := range map[string]map[string]string{
		"[moved new stale] [dropped] [edited empty linked users]": wanted,
		"[] [dropped moved same stale] [edited]":                  nil,
	} {
		if got := strings.ReplaceAll(fmt.Sprint(n.compare(files)), "/hosts.toml", ""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := n.containers(); !slices.Equal(got, []string{"atoll", "cache"}) {
		t.Errorf("the node uses %v", got)
	}
}

func TestTheAtollThatIsMeantIsFound(t *testing.T) {
	atolls := func(names string) (all []container) {
		for _, name := range strings.Fields(names) {
			c := container{Name: name}
			c.State.Running, c.Config.Labels = name != "stopped", map[string]string{image.TitleLabel: image.Title}
			all = append(all, c)
		}
		return all
	}
	for _, c := range []struct{ there, used, asked, want string }{
		{"", "", "", "atoll"},
		{"stopped", "", "", "atoll"},
		{"stopped a", "", "", "a"},
		{"a atoll", "", "", "atoll"},
		{"a b", "b", "", "b"},
		{"a", "gone", "", "gone"},
		{"a b", "b", "c", "c"},
		{"a b", "", "", ""},
	} {
		nodes := []*node{{files: map[string]string{"file": mark(c.used, "")}}}
		name, found, err := findAtoll(atolls(c.there), nodes, c.asked)
		if name != c.want || (err != nil) != (c.want == "") || (found != nil) != slices.Contains(strings.Fields(c.there), c.want) {
			t.Errorf("%+v gave %q, %v, %v", c, name, found, err)
		}
	}
}

func TestAnOddFolderStaysOneFieldOfAMount(t *testing.T) {
	want := []string{"type=bind", `source=/home/a b/"c",readonly=false:d`, "readonly"}
	if got, err := csv.NewReader(strings.NewReader(mount(want...))).Read(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABinaryThatMakesNoImageCallsForTheFlag(t *testing.T) {
	_, err := newRun(Options{Binary: "kind.go"}).ensureImage(t.Context(), "")
	if err == nil || !strings.Contains(err.Error(), "name an image with --image") {
		t.Errorf("got %v", err)
	}
}

func TestAnAtollWithNoTestImageIsNotAskedForIt(t *testing.T) {
	older := httptest.NewServer(http.NotFoundHandler())
	defer older.Close()
	r := newRun(Options{})
	r.Host = older.Listener.Addr().String()
	t.Setenv("PATH", "") // a pull would fail
	if err := r.testPull(t.Context(), []*node{{}}); err != nil || r.Verified || !strings.Contains(fmt.Sprint(r.Warnings), "no pull was tried") {
		t.Errorf("got %+v, %v", r.Result, err)
	}
}
