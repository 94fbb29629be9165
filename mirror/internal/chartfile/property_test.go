package chartfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// generator writes a random chart with its repositories passed through to. Two
// generators with one seed write the same chart but for those and the digests.
type generator struct {
	*rand.Rand
	to func(string) string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) chart(depth int) files {
	declared, locked := g.dependencies()
	chart := files{"values.yaml": "repository: " + upstream, "files/Chart.yaml": dependentChart}
	list, lock := g.list(declared), g.list(locked)+"digest: "+g.scalar(lockDigest(declared, locked))+"\n"
	lockName := chartLock
	if pick(g, true, false) {
		chart[chartYAML] = g.encode(plainChart + "home: " + upstream + "\n" + list)
	} else {
		chart[chartYAML], chart[requirementsYAML], lockName = v1Chart, g.encode(list), requirementsLock
	}
	if pick(g, true, true, false) {
		chart[lockName] = g.encode(lock)
	}
	for i := range g.IntN(depth + 1) {
		sub := g.chart(depth - 1)
		if pick(g, true, false) {
			chart[fmt.Sprintf("charts/%d.tgz", i)] = sub.nested()
			continue
		}
		for name, data := range sub {
			chart[fmt.Sprintf("charts/%d/%s", i, name)] = data
		}
	}
	return chart
}

func (g generator) dependencies() (declared, locked []*chart.Dependency) {
	declared, locked = []*chart.Dependency{}, []*chart.Dependency{}
	for i := range g.IntN(4) {
		name := pick(g, "db", "caché")
		repository := g.to(pick(g, upstream, "https://b.example:8443/a%20b/", "oci://c.example", "file://../a"))
		declared = append(declared, &chart.Dependency{
			Name: name, Repository: repository, Alias: fmt.Sprint("a", i), Version: pick(g, "^1.0.0", "~1.2", "1.2.3"),
		})
		locked = append(locked, &chart.Dependency{Name: name, Repository: repository, Version: "1.2.3"})
	}
	return declared, locked
}

func (g generator) list(dependencies []*chart.Dependency) string {
	if len(dependencies) == 0 {
		return "dependencies: []\n"
	}
	text := pick(g, "dependencies:\n", "# "+upstream+"\nDependencies: # é\n\n")
	for _, d := range dependencies {
		fields := []string{"name: " + d.Name, "version: " + d.Version, fmt.Sprintf("alias: %q", d.Alias), pick(g, "repository: ", `"Repository":  `)}
		start, separator, end := "- ", "\n  ", "\n"
		if pick(g, true, false) {
			fields[3] += g.scalar(d.Repository)
		} else {
			fields[3] += fmt.Sprintf(pick(g, "%s", "'%s'", "%q"), d.Repository)
			start, separator, end = "- {", ", ", "}\n"
		}
		g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		text += start + strings.Join(fields, separator) + end
	}
	return text
}

func (g generator) scalar(value string) string {
	return fmt.Sprintf(pick(g, "%s", "%s  # why", "'%s'", "%q", ">-\n    %s", "|- # why\n    %s", "\n    %s", "&a !!str %s"), value)
}

func (g generator) encode(text string) string {
	return pick(g, "", utf8BOM, "---\n") + strings.ReplaceAll(text, "\n", pick(g, "\n", "\r\n"))
}

// unpacked lists an archive's entries, with nested archives replaced by theirs.
func unpacked(archive []byte) []entry {
	var entries []entry
	for _, e := range entriesOf(archive) {
		if isArchive(e.Name) {
			entries = append(entries, regular(e.Name, ""))
			entries = append(entries, unpacked([]byte(e.Data))...)
		} else {
			entries = append(entries, e)
		}
	}
	return entries
}

func FuzzRewriteIsDeterministicIdempotentAndChangesOnlyRepositoriesAndDigests(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		t.Parallel()
		generate := func(to func(string) string) []byte {
			return generator{rand.New(rand.NewPCG(seed, 0)), to}.chart(2).archive()
		}
		before := generate(func(repository string) string { return repository })
		out := checkRewrite(t, before)
		if out == nil {
			t.Fatal("Rewrite refused the chart")
		}
		wantEqual(t, unpacked(generate(func(repository string) string { return toMirror("", repository) })), unpacked(out))
		must(loader.LoadArchive(bytes.NewReader(out)))
	})
}

// checkRewrite asserts what holds for any input. It returns the rewritten
// archive, or nil if Rewrite refuses the input.
func checkRewrite(t *testing.T, archive []byte) []byte {
	t.Helper()
	out, changed, err := Rewrite(archive, toMirror)
	if err != nil {
		return nil
	}
	wantEqual(t, !bytes.Equal(archive, out), changed)
	if again, _, _ := Rewrite(archive, toMirror); !bytes.Equal(out, again) {
		t.Error("the same input gave other bytes")
	}
	if _, changed, err := Rewrite(out, toMirror); changed || err != nil {
		t.Fatalf("second rewrite: changed %t, error %v", changed, err)
	}
	for _, need := range must(Read(out)).Needs {
		wantEqual(t, toMirror(need.Name, need.Repository), need.Repository)
		wantEqual(t, toMirror(need.Name, need.LockedRepository), need.LockedRepository)
	}
	return out
}
