package config

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func loadRules(t testing.TB, dir string, patterns ...string) (*Config, error) {
	t.Helper()
	text := "addresses: [https://atoll.corp]\nauth:\n  htpasswd: users\n  rules:\n"
	for _, pattern := range patterns {
		text += fmt.Sprintf("    - {match: %q}\n", pattern)
	}
	return Load(saveFiles(t, dir, "atoll.yaml", text, "users", ""))
}

func TestARuleMatchesEverySpellingOfItsNames(t *testing.T) {
	for pattern, names := range map[string]struct{ matched, others string }{
		"team-a/**":                      {"team-a team-a/app team-a/x/y", "team-ab/app x/team-a/app"},
		"team-a":                         {"team-a team-a/app", "team-ab"},
		"Team-A/*":                       {"team-a/app team-a/x/y", "team-b/app"},
		"team-*/app":                     {"team-a/app", "team-a/web team-a/x/app"},
		"**/private":                     {"private a/private a/b/private/c", "a/privateer"},
		"team-{a,b}":                     {"team-a/x team-b/x", "team-c/x"},
		"docker.io/nginx":                {"docker.io/library/nginx", "docker.io/bitnami/nginx nginx"},
		"index.docker.io/org/**":         {"docker.io/org/app", "org/app"},
		"https://Charts.corp/Stable":     {"charts.corp/stable/web", "charts.corp/other/web"},
		"atoll.corp/docker.io/nginx":     {"docker.io/library/nginx", "nginx"},
		"registry.corp:5000/**":          {"registry.corp_5000/app", "registry.corp/app"},
		"registry.corp_5000/**":          {"registry.corp_5000/app", "registry.corp/app"},
		"oci://atoll.corp/team-a/charts": {"team-a/charts/web", "team-b/charts/web"},
	} {
		cfg, err := loadRules(t, t.TempDir(), pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range strings.Fields(names.matched + " " + names.others) {
			if got, want := cfg.RuleFor(name) == 0, slices.Contains(strings.Fields(names.matched), name); got != want {
				t.Errorf("%s matches %s: %v, want %v", pattern, name, got, want)
			}
		}
	}
}

func TestABadOrHiddenRuleIsAMistake(t *testing.T) {
	for patterns, want := range map[string]string{
		"app:1":                         "with no tag",
		"team-[a":                       "atoll.yaml:5",
		"team-a/app:1":                  "with no tag",
		"team_/**":                      "no repository's name can match",
		"team-a/(app|web)":              "no regular expression",
		"https://atoll.corp/original/a": "leave that out",
		"team-? team-a/app":             "never applies",
		"team-a/* team-a/**":            "",
		"original/docker.io/**":         "leave that out",
		"{a/b,c/d}":                     "a rule for each name",
		"** team-a/**":                  "atoll.yaml:6: rules: the rule for team-a/** never applies, since the first match decides and ** on line 5",
		"* team-a/**":                   "never applies",
		"team-a team-a/**":              "never applies",
		"team-a/** team-a/app":          "never applies",
		"team-*/** team-a/x*":           "never applies",
		"a b {a,b}/x":                   "never applies",
		"docker.io index.docker.io/x":   "never applies",
		"team-a atoll.corp/team-a/x":    "never applies",
		"team-a/app team-a/** **":       "",
		"team-a/** team-*/**":           "",
		"team-?/** team-*/**":           "",
		"*/app **/app":                  "",
	} {
		_, err := loadRules(t, t.TempDir(), strings.Fields(patterns)...)
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", patterns, got, want)
		}
	}
}

// allNames returns those of up to four segments, each of which the patterns below can tell from the others.
func allNames() []string {
	names := []string{""}
	for i := 0; strings.Count(names[i], "/") < 4; i++ {
		for _, segment := range []string{"a", "b", "ab", "z"} {
			names = append(names, names[i]+"/"+segment)
		}
	}
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "/")
	}
	return names[1:]
}

func TestWhatIsSaidOfPatternsHoldsForEachName(t *testing.T) {
	random, names, dir := rand.New(rand.NewPCG(1, 2)), allNames(), t.TempDir()
	segments := strings.Fields("a b ab * ** a* ? {a,b} [!a]* ??*")
	for range 250 {
		patterns := make([]string, 3)
		for i := range patterns {
			for range 1 + random.IntN(3) {
				patterns[i] = strings.TrimPrefix(patterns[i]+"/"+segments[random.IntN(len(segments))], "/")
			}
		}
		cfg, err := loadRules(t, dir, patterns[:2]...)
		if err != nil {
			continue
		}
		alone, _ := loadRules(t, dir, patterns[2])
		_, hidden := loadRules(t, dir, patterns...)
		under := map[string][]int{}
		for _, name := range names {
			rule := cfg.RuleFor(name)
			if hidden != nil && rule == 2 && alone.RuleFor(name) == 0 {
				t.Fatalf("%q: the last decides for %s, but: %v", patterns, name, hidden)
			}
			for i, c := range "/" + name {
				if folder := name[:max(i-1, 0)]; c == '/' {
					if under[folder] == nil {
						under[folder] = cfg.RulesUnder(folder)
					}
					if !slices.Contains(under[folder], rule) {
						t.Fatalf("%q: %s has rule %d, but those under %q are %v", patterns[:2], name, rule, folder, under[folder])
					}
				}
			}
		}
	}
}

func TestAListOfUsersNamesWorkloadsOnlyByTheirIssuer(t *testing.T) {
	var list UserList
	for _, name := range []string{"*", "ci:repo:org/a:*"} {
		if err := list.add(name); err != nil {
			t.Fatal(err)
		}
	}
	for user, want := range map[string]bool{
		"ann": true, "ci:repo:org/a:ref:refs/heads/main": true,
		"": false, "ci:repo:org/ab:ref:refs/heads/main": false, "other:ci:repo:org/a:x": false,
	} {
		if list.Has(user) != want {
			t.Errorf("%q: want %v", user, want)
		}
	}
	if err := list.add("*:repo:org/a"); err == nil {
		t.Error("a wildcard for the issuer is taken")
	}
}

func TestImmutableTakesAPatternForTagsToo(t *testing.T) {
	cfg := loadText(t, `immutable: ["releases/**", "team-a/**:v*", "registry.corp:5000", "app:1", "charts/*:*+build"]`)
	attachment := "sha256-" + strings.Repeat("0", 64) + ".sig"
	for name, want := range map[string]bool{
		"releases/app:latest": true, "team-a/app:v1": true, "registry.corp_5000/app:1": true, "app:1": true, "charts/web:1.0.0_build": true,
		"releases/app:" + attachment: false, "team-a/app:latest": false, "app:2": false, "other:v1": false,
	} {
		if repo, tag, _ := strings.Cut(name, ":"); cfg.IsImmutable(repo, tag) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
	for _, pattern := range []string{"a:", "a:^v.*$", "a:[1", ":v1", "a@sha256:0"} {
		if _, err := parseImmutable(pattern); err == nil {
			t.Errorf("%s is taken", pattern)
		}
	}
}

func TestImmutableRefusesAReservedNameBehindAtollsAddress(t *testing.T) {
	text := "addresses: [https://atoll.corp]\nimmutable:\n  - atoll.corp/a/**\n  - atoll.corp/original/a:v*\n"
	_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text))
	if want := "atoll.yaml:4: no repository's name begins with original/"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// FuzzRepoPattern holds that a pattern which is taken hides itself, and hides nothing when it comes first.
func FuzzRepoPattern(f *testing.F) {
	for _, seed := range []string{"team-a/**", "**/a/{b,c*}", "https://a.io:1/[a-c]?:v*", "{a,{b,c}}/**/**"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := parseImmutable(text)
		if err != nil {
			return
		}
		cfg := &Config{}
		if _, hidden := cfg.shadower(rule.repos, nil); hidden {
			t.Errorf("%q is hidden by nothing", text)
		}
		if _, hidden := cfg.shadower(rule.repos, []repoPattern{rule.repos}); !hidden && examplesOf(rule.repos.glob()) != nil {
			t.Errorf("%q does not hide itself", text)
		}
	})
}
