package main

import (
	"os"
	"strings"
	"testing"
)

// run runs a command line in this process, and returns what it printed, followed by its error.
func run(t *testing.T, words string) string {
	t.Helper()
	var out strings.Builder
	app := newApp()
	app.Writer = &out
	app.ErrWriter = &out
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = strings.Fields("atoll " + words)
	if err := app.RunContext(t.Context(), parseLine(app, os.Args[1:]).inOrder()); err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}

func TestFlagsMayStandAnywhere(t *testing.T) {
	for typed, want := range map[string]string{
		"export a --for b --wanted":      "export --for b --wanted -- a",
		"--json -c status status":        "status --json -c status --",
		"setup --dir flux containerd u":  "setup containerd --dir flux -- u",
		"--dir=d setup k3d":              "setup k3d --dir=d --",
		"images --version 1 chart -f -":  "images --version 1 -f - -- chart",
		"import --force -- --name":       "import --force -- --name",
		"import help":                    "import -- help",
		"export a --for --help":          "export --for --help -- a",
		"export a --for":                 "export --for",
		"export site.tar --dry-run -h":   "export --help",
		"help setup kind":                "setup kind --help",
		"exprot a --for b --wanted sync": "-- exprot",
	} {
		if got := strings.Join(parseLine(newApp(), strings.Fields(typed)).inOrder()[1:], " "); got != want {
			t.Errorf("%s became %s, want %s", typed, got, want)
		}
	}
}

func TestASlipGetsASuggestion(t *testing.T) {
	for typed, want := range map[string]string{
		"snyc --dry-run":       `there is no command "snyc" (did you mean sync?); see atoll --help`,
		"help Stat":            `there is no command "Stat" (did you mean status?); see atoll --help`,
		"ls":                   `there is no command "ls"; see atoll --help`,
		"setup argo":           `there is no target "argo" (did you mean argocd?); see atoll setup --help`,
		"completion nushell":   `there is no shell "nushell"; use one of bash, zsh, fish; see atoll completion --help`,
		"sync --dryrun":        "sync has no flag --dryrun (did you mean --dry-run?); see atoll sync --help",
		"setup flux --ca=a":    "flux has no flag --ca (did you mean --ca-file?); see atoll setup flux --help",
		"export -o a":          "export has no flag -o; see atoll export --help",
		"export a --part-size": "--part-size needs a value; see atoll export --help",
	} {
		if got := run(t, typed); got != want {
			t.Errorf("atoll %s:\n got %s\nwant %s", typed, got, want)
		}
	}
}

func TestVersionIsACommandAndAFlag(t *testing.T) {
	if command, flag := run(t, "version"), run(t, "--version"); command != flag || !strings.HasPrefix(flag, "atoll version ") {
		t.Errorf("the command prints %q, and the flag %q", command, flag)
	}
}

func TestCompletionKnowsWhatMayComeNext(t *testing.T) {
	for typed, want := range map[string]string{
		"s":                      "serve sync status scan setup",
		"-c sync st":             "status",
		"audit --s":              "--since",
		"help ex":                "export",
		"setup --dir d k3":       "k3s k3d",
		"completion ":            "bash zsh fish",
		"gc -":                   "--dry-run --json --config --help",
		"export a --w":           "--wanted",
		"re":                     "record rewrite remove",
		"record -o ":             "FILES",
		"serve --log-level ":     "debug info warn error",
		"serve --log-format=j":   "--log-format=json",
		"import ":                "FILES",
		"import -- -":            "FILES",
		"rewrite --check ":       "FILES",
		"images chart -f ":       "FILES",
		"export a --for=s":       "FILES",
		"import a ":              "",
		"export --part-size ":    "",
		"d":                      "diff doctor",
		"diff web 1 2 --v":       "--values",
		"export a --sbom ":       "FILES",
		"doctor ":                "",
		"sync --no-such-flag=a":  "",
		"no-such-command setup ": "",
	} {
		found := complete(newApp(), strings.Split(typed, " "))
		var got []string
		if found.files {
			got = append(got, "FILES")
		}
		for _, c := range found.words {
			got = append(got, c.word)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
