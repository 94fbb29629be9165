package upstream_test

import (
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"
)

// https://github.com/crazy-max/diun/issues/1614. The policy is that of ViewServlet in
// https://github.com/sonatype/nexus-public.
func TestNexusIsAskedByGETWhenHEADFindsNothing(t *testing.T) {
	const policy = "sandbox allow-forms allow-modals allow-popups allow-presentation allow-scripts allow-top-navigation"
	for name, headers := range map[string][]string{
		"directly":     {"Server", "Nexus/3.22.0-02 (OSS)"},
		"behind nginx": {"Server", "nginx", "Content-Security-Policy", policy},
	} {
		t.Run(name, func(t *testing.T) {
			unknown := reply(404, "", headers...)
			wants(t, digest.FromString(manifest).String())(resolve(t, repositoryOn(t, serve(t, byMethod(unknown, serveManifest)))))
			fails(t, "gone notfound")(resolve(t, repositoryOn(t, serve(t, unknown))))
		})
	}
}

// https://github.com/sonatype/nexus-public/issues/1011
func TestNexusLinksToAPathThatItsDockerPortRefuses(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v2/app/tags/list":
			reply(400, "")(w, r)
		case r.FormValue("last") == "1":
			page("", "2")(w, r)
		default:
			page(`<http://`+r.Host+`/repository/proxy/v2/app/tags/list?n=1000&last=1>; rel="next"`, "1")(w, r)
		}
	})
	wants(t, "1 2")(tags(t, s))
}
