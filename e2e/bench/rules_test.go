package bench

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// BenchmarkRules sets reads under 100 rules, of which the last decides, beside the same with none.
func BenchmarkRules(b *testing.B) {
	const repos, users = 200, "auth:\n  htpasswd: users\n  anonymous: none\n"
	rules := "  rules:\n"
	for i := range 99 {
		rules += fmt.Sprintf("    - {match: \"**/team-%d/*\", push: [other]}\n", i)
	}
	rules += `    - {match: "docker.io/library/**", pull: [node]}`

	up := upstream.Start(b)
	one, many := load{32, []string{readRepo + "manifests/1"}, requestsPerSecond}, load{32, nil, requestsPerSecond}
	image := up.Push("library/app", "1", upstream.Image{Layers: 4}.Build())
	for i := range repos {
		up.Push(fmt.Sprint("library/app-", i), "1", image)
		many.paths = append(many.paths, fmt.Sprintf("/v2/docker.io/library/app-%d/manifests/1", i))
	}
	var trials []trial
	for _, config := range []string{users + rules, users} {
		a := New(b, standIn(up), config).WriteUsers("node", "other").Start()
		bearer := "Authorization: Bearer " + Decode[struct{ Token string }](b, a.Get("/token", Basic("node"))).Token
		for _, path := range append(many.paths, one.paths...) {
			a.Get(path, bearer)
		}
		if config != users {
			a.Expect(http.StatusForbidden, one.paths[0], Basic("other"))
		}
		trials = append(trials, one.on(b, "http://"+a.Host, bearer), many.on(b, "http://"+a.Host, bearer))
	}
	got := medians(*rounds, trials...)
	reportRules("manifest by tag", requestsPerSecond, got[0], got[2])
	reportRules(fmt.Sprintf("the same, over %d repositories", repos), requestsPerSecond, got[1], got[3])
}
