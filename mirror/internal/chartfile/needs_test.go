package chartfile

import "testing"

func TestNeedsPreferTheLockThenTheVendoredVersion(t *testing.T) {
	const other = "oci://other.example"
	app := func(dependencies ...string) string { return chartText("app", "1.0.0", dependencies...) }
	db := func(constraint, version string) Need {
		return Need{Name: "db", Repository: upstream, Constraint: constraint, LockedRepository: upstream, Version: version}
	}
	tests := map[string]struct {
		chart files
		want  []Need
	}{
		"neither": {
			files{"Chart.yaml": app(dep("db", "1.x", upstream))},
			[]Need{{Name: "db", Repository: upstream, Constraint: "1.x"}},
		},
		"lock before vendored": {
			files{
				"Chart.yaml": app(dep("db", "1.x", upstream)), "Chart.lock": lockText(dep("db", "1.2.0", upstream)),
				"charts/db/Chart.yaml": chartText("db", "1.3.0"),
			},
			[]Need{{Name: "db", Repository: upstream, Constraint: "1.x", LockedRepository: upstream, Version: "1.2.0", Optional: true}},
		},
		"stale lock, newest vendored that fits": {
			files{
				"Chart.yaml": app(dep("db", "2.x", upstream)), "Chart.lock": lockText(dep("db", "1.2.0", upstream)),
				"charts/a/Chart.yaml": chartText("db", "2.10.0"), "charts/b/Chart.yaml": chartText("db", "2.9.0"),
				"charts/c/Chart.yaml": chartText("db", "3.0.0"),
			},
			[]Need{{Name: "db", Repository: upstream, Constraint: "2.x", LockedRepository: upstream, Version: "2.10.0", Vendored: true, Optional: true}},
		},
		"vendored with a leading v": {
			files{
				"Chart.yaml": app(dep("db", "1.2.0", upstream)), "Chart.lock": lockText(dep("db", "1.2.0", upstream)),
				"charts/db.tgz": files{"Chart.yaml": chartText("db", "v1.2.0")}.nested(),
			},
			[]Need{{Name: "db", Repository: upstream, Constraint: "1.2.0", LockedRepository: upstream, Version: "1.2.0", Vendored: true, Optional: true}},
		},
		"lock repeats a range": {
			files{
				"Chart.yaml": app(dep("db", "^1.0.0", upstream), dep("db", "1.2", upstream, "alias: b")),
				"Chart.lock": lockText(dep("db", "^1.0.0", upstream), dep("db", "1.2", upstream)),
			},
			[]Need{db("^1.0.0", ""), db("1.2", "")},
		},
		"named repositories in a v1 chart": {
			files{
				"Chart.yaml":        "name: app\nversion: 1.0.0\n",
				"requirements.yaml": dependencyList(dep("a", "", "@up"), dep("b", "2.x", "alias:up")),
				"requirements.lock": lockText(dep("a", "1.0.0", upstream), dep("b", "1.0.0", upstream)),
			},
			[]Need{
				{Name: "a", Repository: "@up", LockedRepository: upstream, Version: "1.0.0"},
				{Name: "b", Repository: "alias:up", Constraint: "2.x", LockedRepository: upstream},
			},
		},
		"two versions by position": {
			files{
				"Chart.yaml": app(dep("db", ">=1", upstream), dep("db", "<3", upstream, "alias: b")),
				"Chart.lock": lockText(dep("db", "2.0.0", upstream), dep("db", "1.0.0", upstream)),
			},
			[]Need{db(">=1", "2.0.0"), db("<3", "1.0.0")},
		},
		"wide range leaves an entry to the narrow one": {
			files{
				"Chart.yaml": app(dep("db", ">=1", upstream), dep("db", "1.x", upstream, "alias: b")),
				"Chart.lock": lockText(dep("db", "1.0.0", upstream), dep("db", "2.0.0", upstream)),
			},
			[]Need{db(">=1", "2.0.0"), db("1.x", "1.0.0")},
		},
		"one name in two repositories": {
			files{
				"Chart.yaml": app(dep("db", "*", upstream), dep("db", "*", other, "alias: b")),
				"Chart.lock": lockText(dep("db", "7.0.0", other), dep("db", "1.0.0", upstream)),
			},
			[]Need{db("*", "1.0.0"), {Name: "db", Repository: other, Constraint: "*", LockedRepository: other, Version: "7.0.0"}},
		},
		"local subcharts bring their own, once": {
			files{
				"Chart.yaml":          app(dep("a", "*", "file://../a"), dep("b", "*", "")),
				"charts/a/Chart.yaml": chartText("a", "1.0.0", dep("x", "1", upstream)),
				"charts/b.tgz": files{
					"Chart.yaml":          chartText("b", "1.0.0", dep("x", "1", upstream)),
					"charts/c/Chart.yaml": chartText("c", "1.0.0", dep("z", "2", other)),
				}.nested(),
			},
			[]Need{{Name: "x", Repository: upstream, Constraint: "1", Optional: true}, {Name: "z", Repository: other, Constraint: "2", Optional: true}},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, test.want, must(Read(test.chart.archive())).Needs)
		})
	}
}
