package setup

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProfileKeepsItsVersionAndWhatTheUserChose(t *testing.T) {
	dir := t.TempDir()
	site := newSite(t, "http://atoll:5000")
	check := func(want ...string) {
		t.Helper()
		_, warnings := write("sveltos", site, dir)
		got := contentOf(dir)["atoll-sveltos.yaml"] + warnings
		for _, text := range want {
			if !strings.Contains(got, text) {
				t.Errorf("%q is not in:\n%s", text, got)
			}
		}
	}
	check(`chartVersion: "1.10"`)
	site.Addresses = []string{"http://moved:5000"}
	site.Charts = []Chart{{Name: "charts.test/db", Version: "3.0.0"}, {Name: "charts.test/web", Version: "2.0.0"}}
	check(`chartVersion: "1.10"`, "chartVersion: 3.0.0", "oci://moved:5000", "stays at 1.10; for its releases to move to 2.0.0")

	file := filepath.Join(dir, "atoll-sveltos.yaml")
	replaceIn(t, file, `"1.10"`, "1.11.0")
	replaceIn(t, file, leavePolicies, "WithdrawPolicies")
	site.Charts[1].Version = "2.1.0"
	check("chartVersion: 1.11.0", "WithdrawPolicies")
}

func TestSveltosLogsInOverHTTPSAtAnHTTPAddress(t *testing.T) {
	for address, host := range map[string]string{"http://atoll:5000": "atoll:5000", "http://atoll": "atoll:80"} {
		site := newSite(t, address)
		site.Login = true
		result := must(Render("sveltos", site, Options{}))
		chart := readProfiles(result.Main.Content)["atoll-charts.test--web"].Spec.HelmCharts[0]
		if access := chart.Access; access.PlainHTTP || access.CA == nil || access.Credentials == nil || chart.RepositoryURL != "oci://"+host+"/charts.test" {
			t.Errorf("at %s, the chart is %+v", address, chart)
		}
		if !strings.Contains(result.Main.Content, "BEGIN CERTIFICATE") || !strings.Contains(fmt.Sprint(result.Notes), "--docker-server="+host) {
			t.Errorf("at %s, the CA or the login is not for %s: %+v", address, host, result)
		}
	}
}

func TestAProfileGoesOnlyWhereThatLeavesItsReleases(t *testing.T) {
	const field = "  stopMatchingBehavior: LeavePolicies\n"
	for name, c := range map[string]struct{ saved, want string }{
		"it leaves them":      {field, ""},
		"it does not say":     {"", leavePolicies},
		"the user's withdraw": {"  stopMatchingBehavior: WithdrawPolicies\n", "WithdrawPolicies"},
	} {
		dir := t.TempDir()
		site := newSite(t, "http://atoll:5000")
		write("sveltos", site, dir)
		replaceIn(t, filepath.Join(dir, "atoll-sveltos.yaml"), field, c.saved)
		replaceIn(t, filepath.Join(dir, ".atoll-setup-sveltos"), strings.ReplaceAll(field, "\n", `\n`), "")

		site.Charts = []Chart{{Name: "charts.test/db", Version: "3.0.0"}}
		write("sveltos", site, dir)
		write("sveltos", site, dir)
		profile := readProfiles(contentOf(dir)["atoll-sveltos.yaml"])["atoll-charts.test--web"]
		if profile.Spec.StopMatchingBehavior != c.want || (len(profile.Spec.HelmCharts) == 0) != (c.want == "") {
			t.Errorf("%s: the profile becomes %+v", name, profile)
		}
	}
}
