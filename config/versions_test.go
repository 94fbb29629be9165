package config

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/repo"
)

func imageVersions(t *testing.T, keys string) Versions {
	t.Helper()
	return loadText(t, "images: [{repo: a, "+keys+"}]").Images[0].Versions
}

func chartVersions(t *testing.T, keys string) Versions {
	t.Helper()
	return loadText(t, "charts: [{repo: 'https://x.io', name: a, "+keys+"}]").Charts[0].Versions
}

func TestTheNewestTagsAreWhatAPersonMeans(t *testing.T) {
	signature := "sha256-" + strings.Repeat("a", 64) + ".sig"
	for _, c := range []struct{ keys, tags, want string }{
		// Floating tags
		{"versions: 1.x, latest: 2", "1 1.10 1.10.6 1.11 1.11.0", "1.11.0 1.10.6"},
		{"versions: 1.x", "1 1.11 1.11.0 2", "1.11.0 1.11 1"},
		{"latest: 3", "16 16.6 17 17.0 17.2 18beta1 latest", "17.2 17.0 16.6"},
		{"latest: 2", "1.9.1 1.10 1.11", "1.11 1.10"},
		{"latest: 2", "v1 v1.0.0 v1.1 v1.1.0 v2", "v2 v1.1.0"},
		{"tags: alpine$, latest: 3", "17-alpine 17.2-alpine 16-alpine 16.6-alpine alpine 18rc1-alpine", "17.2-alpine 16.6-alpine 18rc1-alpine"},
		{"tags: alpine, latest: 3", "17.2-alpine 17.2-alpine3.9 17.2-alpine3.21 17-alpine3.21 17.1-alpine3.9", "17.2-alpine3.21 17.2-alpine3.9 17.1-alpine3.9"},
		{"tags: alpine, latest: 2", "1.27.3-alpine 1.27.3-alpine-slim 1.27.2-alpine", "1.27.3-alpine-slim 1.27.3-alpine"},
		{`tags: '^\d+\.\d+$', latest: 2`, "1.10 1.10.6 1.11 1.11.0", "1.11 1.10"},
		{"tags: jdk, latest: 2", "jdk-21 jdk-21.0.9 jdk-21.0.10", "jdk-21.0.10 jdk-21.0.9"},

		// Spellings
		{"latest: 2", "1.2.2 1.2.3 v1.2.3 v1.2.1", "1.2.3 v1.2.3 1.2.2"},

		// Builds
		{"", "1.2.3_9 1.2.3_10 1.2.2", "1.2.3_10"},
		{"latest: 2", "1.2.3 1.2.3_9 1.2.3_10", "1.2.3_10 1.2.3_9"},
		{"latest: 2", "v1.31 v1.31.0_k3s1 v1.31.0_k3s2 v1.31.0_k3s10", "v1.31.0_k3s10 v1.31.0_k3s2"},
		{"versions: 1.2.3+9", "1.2.3_9 1.2.3_10", "1.2.3_9"},
		{"latest: 2", "1.2.2 1.2.3 1.2.3_amd64 1.2.3_arm64", "1.2.3 1.2.2"},
		{"", "21.0.4 21.0.5_11-jdk", "21.0.4"},
		{"tags: jdk$, versions: '21', latest: 2", "21-jdk 21.0.5_9-jdk 21.0.5_11-jdk 22_36-jdk", "21.0.5_11-jdk 21.0.5_9-jdk"},
		{"tags: k3s, latest: 2", "v1.31.1-k3s9 v1.31.1-k3s10 v1.31.1-rc1-k3s11", "v1.31.1-k3s10 v1.31.1-k3s9"},
		{"tags: debian, latest: 2", "17-debian-12 17.2.0-debian-12 17.2.0-debian-12-r1 17.2.0-debian-12-r10", "17.2.0-debian-12-r10 17.2.0-debian-12-r1"},
		{"tags: ., latest: 3", "1.2.3 1.2.3-r9 1.2.3-r10 1.2.2", "1.2.3-r10 1.2.3-r9 1.2.2"},

		// Suffixes in a range
		{"versions: '>=2.0.0-0', latest: 3", "2.0.0-beta 2.0.0-beta2 2.0.0-rc9 2.0.0-rc10", "2.0.0-rc10 2.0.0-rc9 2.0.0-beta2"},
		{"versions: '>=2.0.0-rc9'", "2.0.0-rc8 2.0.0-rc9 2.0.0-rc10 2.0.0", "2.0.0 2.0.0-rc10 2.0.0-rc9"},
		{"versions: '>=17.2 <18', tags: alpine", "17.1-alpine 17.2-rc1-alpine 17.2-alpine 18.0-alpine", "17.2-alpine"},
		{"versions: 1.2 - 1.4", "1.1.0 1.3.0 1.3.1-rc1 1.5.0", "1.3.0"},
		{"tags: alpine, latest: 1", "1.24.0-alpine 1.24.0-rc1-alpine", "1.24.0-alpine"},

		// Numbers
		{"latest: 5", "v1.16.2 v1.15.0 608111629 20240101 20240101.2 v20240101 42", "v1.16.2 v1.15.0"},
		{"versions: '>=1'", "1.16.2 608111629 42", "1.16.2"},
		{"versions: '>=18'", "18.0.2 23 20240101", "18.0.2 23"},
		{"versions: '>=20240101'", "1.16.2 20231231 20240102", "20240102"},
		{"tags: ., latest: 2", "1.0.0 608111629 608a111 latest", "1.0.0 608111629"},
		{"latest: 2", "9 10 11 latest", "11 10"},
		{"", "99999999999999999999 100000000000000000000", "100000000000000000000"},

		// Other schemes
		{"latest: 2", "22.04 24.04 24.10 noble", "24.10 24.04"},
		{"latest: 2", "v5.8.1 2021.12.1 2024.01.15 2024.01", "2024.01.15 2021.12.1"},
		{"versions: 4.x, latest: 2", "4.0.9 4.0.9.999 4.0.9.1000 5.0.0.1", "4.0.9.1000 4.0.9.999"},
		{"tags: RELEASE, latest: 1", "RELEASE.2024-09-22T00-33-43Z RELEASE.2024-10-02T17-50-41Z", "RELEASE.2024-10-02T17-50-41Z"},
		{"tags: ., latest: 2", "build-1 build-9 build-11 latest " + signature, "build-11 build-9"},
	} {
		got := strings.Join(imageVersions(t, c.keys).Select(strings.Fields(c.tags)), " ")
		if got != c.want {
			t.Errorf("{%s} among %s\nselects %s\nwant    %s", c.keys, c.tags, got, c.want)
		}
	}
}

func TestTheNewestChartsAreHelmsAndThenTheHighestBuild(t *testing.T) {
	for _, c := range []struct{ keys, versions, want string }{
		{"", "1.2.3+9 1.2.3+10 1.2.3", "1.2.3+10"},
		{"latest: 2", "1.2.3+k3s2 1.2.3+k3s10 1.2.3+k3s9", "1.2.3+k3s10 1.2.3+k3s9"},
		{"latest: 2", "1.10.6 1.11 v1.11.0 1.11.0", "1.11.0 1.10.6"},
		{"versions: 1.x", "1.11 1.11.0 1.11.0", "1.11.0 1.11"},
		{"versions: '>=1.0.0-0', latest: 1", "1.0.0-rc9 1.0.0-rc10", "1.0.0-rc9"},
		{"", "1.2.3 20240101", "20240101"},
	} {
		got := strings.Join(chartVersions(t, c.keys).Select(strings.Fields(c.versions)), " ")
		if got != c.want {
			t.Errorf("{%s} among %s\nselects %s\nwant    %s", c.keys, c.versions, got, c.want)
		}
	}
}

// randomNames joins a choice from each list, where "-" alone is nothing. The lists are short, so that names meet.
func randomNames(random *rand.Rand, n int, lists ...string) (names []string) {
	for range n {
		var name strings.Builder
		for _, list := range lists {
			choices := strings.Fields(list)
			name.WriteString(strings.TrimSuffix(choices[random.IntN(len(choices))], "-"))
		}
		names = append(names, name.String())
	}
	return names
}

func randomTags(random *rand.Rand, n int) []string {
	tags := randomNames(random, n, "- - - - v v build.", "1 1 1 01 2 10 20240101", "- .0 .1 .1 .10", "- - .0 .1 .0.1",
		"- - - - _9 _10 _k3s1", "- - - - - -rc9 -rc10 -r9 -r10 -r09 -1 -alpine -alpine3.9 a1")
	return append(tags, "latest", "v")
}

func randomVersions(random *rand.Rand, n int) []string {
	return randomNames(random, n, "- - v", "1 1 2 10 20240101", "- .0 .0.0 .0.1 .1.0 .01.0", "- - - -rc9 -rc10 -rc.10", "- - +9 +10 +010 +k3s1")
}

// A sync selects among the upstream's tags. Verify, export and gc select among what it stored, and what clients pulled through.
func TestTheStoreSelectsWhatTheUpstreamDid(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	check := func(want Versions, upstream []string) {
		synced := want.Select(upstream)
		stored := slices.Clone(synced)
		for _, tag := range upstream {
			if random.IntN(2) == 0 {
				stored = append(stored, tag)
			}
		}
		random.Shuffle(len(stored), func(i, j int) { stored[i], stored[j] = stored[j], stored[i] })
		if got := want.Select(stored); !slices.Equal(got, synced) {
			t.Fatalf("%s, latest %d: among %v\nit selects %v, and among %v\nit selects %v", want, want.latest, upstream, synced, stored, got)
		}
	}
	for _, versions := range []string{"", "versions: 1.x,", "versions: 1.1,", "versions: '>=1.0.0-rc9',", "versions: <1.1.1,"} {
		for _, latest := range []string{"", "latest: 1,", "latest: 4,"} {
			chart := chartVersions(t, versions+latest)
			for _, pattern := range []string{"", "tags: .", "tags: alpine"} {
				image := imageVersions(t, versions+latest+pattern)
				for range 20 {
					check(image, randomTags(random, 40))
					check(chart, randomVersions(random, 10))
				}
			}
		}
	}
}

// checkTotalOrder relies on this: if sorting puts every pair in order, the order is transitive.
func checkTotalOrder[T any](t *testing.T, names []string, parse func(string) T, compare func(a, b T) int) {
	t.Helper()
	var values []T
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		values = append(values, parse(name))
	}
	slices.SortFunc(values, compare)
	for i, a := range values {
		for _, b := range values[i+1:] {
			if compare(a, b) >= 0 || compare(b, a) <= 0 {
				t.Fatalf("%v and %v are not in one order", a, b)
			}
		}
	}
}

func TestTagsAndVersionsHaveATotalOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 2))
	checkTotalOrder(t, randomTags(random, 600), parseTag, compareTags)
	checkTotalOrder(t, randomNames(random, 600, slices.Repeat([]string{"- 0 1 9 . _ -r a v"}, 6)...), parseTag, compareTags)
	checkTotalOrder(t, randomVersions(random, 300), semver.MustParse, CompareVersions)
}

func TestTheNewestChartInARangeIsTheOneThatHelmPicks(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 3))
	for range 100 {
		versions := randomVersions(random, 8)
		index := repo.NewIndexFile()
		for _, version := range versions {
			index.Entries["a"] = append(index.Entries["a"], &repo.ChartVersion{Metadata: &chart.Metadata{Version: version}})
		}
		index.SortEntries()
		for _, text := range []string{"*", "1.x", "1.0", "<3", "~1.0.0-0"} {
			want, _ := ParseVersions(text)
			got := want.Select(versions)
			helms, err := index.Get("a", text)
			if (err != nil) != (len(got) == 0) || err == nil && !semver.MustParse(got[0]).Equal(semver.MustParse(helms.Version)) {
				t.Fatalf("%s among %v: got %v, and Helm %+v (%v)", text, versions, got, helms, err)
			}
		}
	}
}
