package dockerfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
)

func describe(images []Image) string {
	var words []string
	for _, image := range images {
		name := site.Readable(image.Reference)
		if image.Err != nil {
			name = "error"
		}
		words = append(words, fmt.Sprintf("%s@%d", name, image.Line))
	}
	return strings.Join(words, " ")
}

const stages = "FROM golang:1 AS Build\nFROM build AS test\nCOPY --from=lint:1 / /\nFROM scratch\nCOPY --from=0 / /\n"

func TestABuildPullsOnlyWhatItsTargetNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		build Build
		want  string
	}{
		"the last stage":               {stages, Build{}, "golang:1@1"},
		"a target":                     {stages, Build{Target: "TEST"}, "golang:1@1 lint:1@3"},
		"a missing target":             {stages, Build{Target: "nope"}, "error@1"},
		"a context for a stage":        {stages, Build{Target: "test", Contexts: []string{"build", "docker.io/library/lint:1"}}, ""},
		"a stage named as its image":   {"FROM node AS node\nFROM node\n", Build{}, "node@1"},
		"stages that need one another": {"FROM a:1 AS a\nCOPY --from=b / /\nFROM a AS b\n", Build{}, "a:1@1"},
		"defaults":                     {"ARG V=1\nARG I=\"app:${V}\"\nFROM $I\nARG V=2\nFROM ${R:-base}:$V\nCOPY --from=0 / /\n", Build{}, "base:1@5 app:1@3"},
		"args outrank defaults":        {"ARG V=1\nFROM a:$V\n", Build{Args: map[string]string{"V": "2"}}, "a:2@2"},
		"vars do not":                  {"ARG V=1 W\nFROM a:$V$W\n", Build{Vars: map[string]string{"V": "2", "W": "-w"}}, "a:1-w@2"},
		"an undeclared arg":            {"FROM a:$V\n", Build{Args: map[string]string{"V": "2"}}, "error@1"},
		"an empty suffix":              {"ARG S\nFROM a:1$S\n", Build{}, "a:1@2"},
		"a platform's flag":            {"FROM --platform=$BUILDPLATFORM a:1\n", Build{}, "a:1@1"},
		"a platform in a name":         {"ARG TARGETARCH\nFROM a:$TARGETARCH\n", Build{}, "a:${TARGETARCH}@2"},
		"a platform from vars":         {"FROM a:$TARGETARCH\n", Build{Vars: map[string]string{"TARGETARCH": "arm64"}}, "a:arm64@1"},
		"a stage for each platform":    {"FROM a:1 AS on-amd64\nFROM b:1 AS on-arm64\nFROM c:1 AS other\nFROM on-$TARGETARCH\n", Build{}, "a:1@1 b:1@2"},
		"mounts":                       {"FROM a:1\nRUN --mount=type=cache,target=/c --mount=from=b:1,target=/b true\n", Build{}, "a:1@1 b:1@2"},
		"a variable in from":           {"FROM a:1\nARG I=b:1\nCOPY --from=$I / /\n", Build{}, "a:1@1 error@3"},
		"a newer flag":                 {"FROM a:1\nCOPY --newer --from=b:1 / /\n", Build{}, "a:1@1 b:1@2"},
		"a base's triggers":            {"FROM a:1 AS a\nONBUILD COPY --from=busybox / /\nFROM a\n", Build{}, "a:1@1 busybox@2"},
		"the target's triggers":        {"FROM a:1\nONBUILD COPY --from=builder / /\nONBUILD COPY --from=b:1 / /\n", Build{}, "a:1@1 b:1@3"},
		"directives, a BOM and CRLF":   {"\uFEFF# syntax=docker/dockerfile:1\r\n# escape=`\r\nFROM `\r\n a:1\r\n", Build{}, "docker/dockerfile:1@1 a:1@3"},
		"a heredoc":                    {"FROM a:1\nRUN <<EOF\nFROM b:1\nEOF\n", Build{}, "a:1@1"},
		"no stage":                     {"ARG A\n", Build{}, "error@1"},
		"an arg that doubles":          {"ARG A=" + strings.Repeat("a", 5000) + "\n" + strings.Repeat("ARG A=$A$A\n", 60) + "FROM a\n", Build{}, "error@3"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe(Images([]byte(c.text), c.build)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnErrorDoesNotQuoteItsLine(t *testing.T) {
	images := Images([]byte("FROM a:1\nhunter2 x\n"), Build{})
	if describe(images) != "error@2" || strings.Contains(images[0].Err.Error(), "hunter2") {
		t.Errorf("got %v", images)
	}
}

func FuzzImages(f *testing.F) {
	f.Add(stages, "test")
	f.Add("# syntax=a\nARG A=${B:-c}\nFROM x-$TARGETARCH AS b\nONBUILD RUN --mount=from=1 a\nFROM b\n", "")
	f.Fuzz(func(t *testing.T, text, target string) {
		for _, image := range Images([]byte(text), Build{Target: target}) {
			if image.Line < 1 {
				t.Errorf("%v has no line", image)
			}
		}
	})
}
