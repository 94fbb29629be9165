package view

import (
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

func TestTagsAreSortedAsVersionsFromAnyOrder(t *testing.T) {
	want := strings.Fields("v2.0.0 1.10.1 1.10 1.9.12 1.9 1.9-alpine 1 20240101 build-11 build-9 latest alpine")
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		tags := slices.Clone(want)
		random.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
		if got := newestFirst(tags); !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestAShellReadsBackEachWordOfACommand(t *testing.T) {
	words := []string{"plain-1.0+a", "", "two words", "it's", `"$HOME"`, "`true`", "a;b", "*", "~", "[::1]:5000", "line\n", `back\`, "ü"}
	line := shell(append([]string{"printf", `%s\0`}, words...)...)
	printed, err := exec.Command("sh", "-c", line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(printed) != want {
		t.Errorf("%s printed %q, %v", line, printed, err)
	}
}

func TestTheAddressInUseIsTheHostOrElseOneOfTheConfig(t *testing.T) {
	cfg := &config.Config{Addresses: []config.Address{{Scheme: "http", Host: "localhost:5000"}, {Scheme: "https", Host: "atoll.corp"}}}
	for _, c := range []struct{ host, forwarded, want string }{
		{"localhost:5000", "", "http://localhost:5000"},
		{"ATOLL.corp", "", "https://atoll.corp"},
		{"10.0.0.5:5000", "", "http://10.0.0.5:5000"},
		{"[::1]:5000", "", "http://[::1]:5000"},
		{"10.0.0.5:5000", "atoll.corp", "https://atoll.corp"},
		{"localhost:5000", "other.example", "http://localhost:5000"},
		{"a$(b)';c", "", "http://localhost:5000"},
		{"", "", "http://localhost:5000"},
	} {
		r := &http.Request{Host: c.host, Header: http.Header{"X-Forwarded-Host": {c.forwarded}}}
		if got := ClientOf(r, cfg, true); got.Address.String() != c.want || got.CA != strings.HasPrefix(c.want, "https") {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
