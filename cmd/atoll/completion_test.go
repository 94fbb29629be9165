package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func offered(words ...string) []string {
	found := complete(newApp(), words)
	if found.files {
		return []string{"FILES"}
	}
	var all []string
	for _, c := range found.words {
		all = append(all, c.word)
	}
	return all
}

func TestCompletionOffersPathsAndChoicesOnlyWhereTheyFit(t *testing.T) {
	for typed, want := range map[string]string{
		"scan ":             "FILES",
		"verify ":           "FILES",
		"push ":             "",
		"audit ":            "",
		"setup flux --via ": "proxy dns address",
	} {
		if got := strings.Join(offered(strings.Split(typed, " ")...), " "); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}

func TestEveryCommandAndFlagIsCompleted(t *testing.T) {
	namesAPath := regexp.MustCompile("`(FILE|DIR|FOLDER|BUNDLE|INVENTORY|KEY)`")
	var check func(before []string, commands []*cli.Command)
	check = func(before []string, commands []*cli.Command) {
		for _, command := range commands {
			if !slices.Contains(offered(append(slices.Clone(before), "")...), command.Name) {
				t.Errorf("%q does not complete to %s", before, command.Name)
			}
			words := slices.Clip(append(slices.Clone(before), command.Name))
			for _, flag := range command.Flags {
				name := dashed(flag.Names()[0])
				if !slices.Contains(offered(append(words, "-")...), name) {
					t.Errorf("%q does not complete to %s", words, name)
				}
				if namesAPath.MatchString(flag.(cli.DocGenerationFlag).GetUsage()) && !complete(newApp(), append(words, name, "")).files {
					t.Errorf("%q does not complete a path after %s", words, name)
				}
			}
			check(words, command.Subcommands)
		}
	}
	check(nil, newApp().Commands)
}
