package upstream_test

import (
	"net/http"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func TestAStandInsPathIsApplied(t *testing.T) {
	for path, want := range map[string][2]string{
		"":                 {"/v2/library/app", ""},
		"/":                {"/v2/library/app", ""},
		"/hub/":            {"/v2/hub/library/app", "/hub"},
		"/v2":              {"/v2/library/app", "/v2"},
		"/v2/project":      {"/v2/project/library/app", "/v2/project"},
		"/api/docker/x/v2": {"/api/docker/x/v2/library/app", "/api/docker/x/v2"},
		"/v2ray":           {"/v2/v2ray/library/app", "/v2ray"},
	} {
		t.Run(path, func(t *testing.T) {
			s := serve(t, serveManifest)
			pool := newPool(t, upstream.Options{UserAgent: "atoll/1", Upstreams: map[string]config.Upstream{"docker.io": {URL: parse(s.URL + path)}}})
			wants(t, manifest)(pull(t, pool.Repository("index.docker.io", "library/app", anonymous)))
			wants(t, manifest)(get(t, pool, "https://docker.io/v2/a%2Fb c.tgz?x=1 2", anonymous))
			equal(t, s.requests(), "GET "+want[0]+"/manifests/v1", "GET "+want[1]+"/v2/a/b%20c.tgz?x=1%202")
			equal(t, s.headers("User-Agent"), "atoll/1", "atoll/1")
		})
	}
}

func TestAStandInKeepsTheURLsEscapes(t *testing.T) {
	s := serve(t, ok("file"))
	wants(t, "file")(get(t, poolFor(t, s), "https://up.test/projects/a%2Fb/c%2B1.tgz", anonymous))
	equal(t, s.requests(), "GET /projects/a%2Fb/c%2B1.tgz")
}

func TestATokenIsForTheStandInsNameOfTheRepository(t *testing.T) {
	reg := newTokenRegistry(t, serveManifest)
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {URL: parse(reg.URL + "/hub")}}})
	wants(t, manifest)(pull(t, pool.Repository(host, "app", anonymous)))
	equal(t, reg.realm.requests(), "GET /token?scope=repository%3Ahub%2Fapp%3Apull&service=reg")
}

func TestDockerHubIsReachedAtItsAPIHost(t *testing.T) {
	fails(t, "gone temporary", "registry-1.docker.io does not exist")(pull(t, newPool(t, upstream.Options{}).Repository("docker.io", "library/app", anonymous)))
}

func TestAChartURLGetsOnlyItsOwnHostsCredentials(t *testing.T) {
	s, stranger, friend := serve(t, ok("file")), serve(t, ok("file")), serve(t, ok("file"))
	options := standingIn(s, robot)
	options.Upstreams[friend.host()] = config.Upstream{Credentials: config.Credentials{Username: "own", Password: config.Secret{Value: "login"}}}
	pool := newPool(t, options)
	for _, base := range []string{"https://up.test", s.URL, stranger.URL, friend.URL} {
		via := upstream.Via{Access: upstream.WithLogins, NamedBy: host}
		wants(t, "file")(fetch(t, pool, upstream.Request{URL: parse(base + "/a.tgz"), Repo: parse("https://up.test"), Via: via}))
	}
	equal(t, s.headers("Authorization"), basic("robot", password), basic("robot", password))
	equal(t, stranger.headers("Authorization"), "")
	equal(t, friend.headers("Authorization"), basic("own", "login"))
}

func TestARedirectGetsOnlyItsOwnHostsCredentials(t *testing.T) {
	friend := serve(t, ok("file"))
	stranger := serve(t, redirectTo(friend.URL))
	s := serve(t, script(redirectTo("/moved"), redirectTo(stranger.URL)))
	options := standingIn(s, robot)
	options.Upstreams[friend.host()] = config.Upstream{Credentials: config.Credentials{Username: "own", Password: config.Secret{Value: "login"}}}
	wants(t, "file")(get(t, newPool(t, options), "https://up.test/a.tgz?sig=s3cret", withLogins))
	equal(t, s.headers("Authorization"), basic("robot", password), basic("robot", password))
	equal(t, stranger.headers("Authorization"), "")
	equal(t, stranger.headers("Referer"), "")
	equal(t, friend.headers("Authorization"), basic("own", "login"))

	wants(t, "file")(get(t, newPool(t, options), "https://up.test/a.tgz", configured))
	equal(t, friend.headers("Authorization"), basic("own", "login"), "")
}

func TestARedirectNeverGetsTheUsersLogins(t *testing.T) {
	other := serve(t, askBasic)
	dockerConfig(t, `{"auths":{%q:{"username":"u","password":"p"}}}`, other.host())
	fails(t, "denied")(pull(t, poolFor(t, serve(t, redirectTo(other.URL))).Repository(host, "app", withLogins)))
	equal(t, other.headers("Authorization"), "", "")
}

func TestAnObjectStoreGetsNoAuthorization(t *testing.T) {
	store := guarded(always(""), reply(http.StatusBadRequest, ""), ok("layer"))
	for name, base := range map[string]string{"on another port": serve(t, store).URL, "behind the same name": ""} {
		t.Run(name, func(t *testing.T) {
			registry := guarded(always(basic("robot", password)), askBasic, redirectTo(base+"/bucket/x?X-Amz-Signature=abc"))
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/bucket/x" {
					store(w, r)
				} else {
					registry(w, r)
				}
			})
			pool := newPool(t, standingIn(s, robot))
			wants(t, "layer")(readBlob(t, pool.Repository(host, "app", configured), "layer"))
			wants(t, "layer")(get(t, pool, "https://up.test/a.tgz", configured))
		})
	}
}

func TestAFaultyObjectStoreDoesNotMakeABlobGone(t *testing.T) {
	for class, location := range map[string]string{"denied": serve(t, reply(403, "")).URL, "temporary": "https://nowhere.test"} {
		fails(t, class)(readBlob(t, repositoryOn(t, serve(t, redirectTo(location))), "layer"))
	}
}

func TestNoCredentialsFollowFromHTTPSToHTTP(t *testing.T) {
	plain := serve(t, askBasic)
	s := serveTLS(t, redirectTo(plain.URL))
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{
		s.host():     {CAFile: s.caFile(t), Credentials: robot},
		plain.host(): {Credentials: robot},
	}})
	fails(t, "denied", "plain HTTP")(get(t, pool, s.URL, configured))
	fails(t, "denied", "plain HTTP")(pull(t, pool.Repository(s.host(), "app", configured)))
	fails(t, "denied", "plain HTTP")(fetch(t, pool, upstream.Request{URL: parse(plain.URL), Repo: parse("https://" + plain.host()), Via: configured}))
	equal(t, plain.headers("Authorization"), "", "", "", "")
}

func TestBadRedirectsAreRefused(t *testing.T) {
	for location, part := range map[string]string{
		"/again":           "more than 10 times",
		"":                 "not an http or https URL",
		"file:///etc/motd": "not an http or https URL",
		"s3://bucket/x":    "not an http or https URL",
	} {
		fails(t, "", part)(get(t, poolFor(t, serve(t, redirectTo(location))), "https://up.test/a.tgz", withLogins))
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	const date = "Mon, 01 Jan 2001 00:00:00 GMT"
	s := serve(t, script(ok("index", "ETag", `"1"`, "Last-Modified", date), reply(http.StatusNotModified, "")))
	pool := poolFor(t, s)
	for i, req := range []upstream.Request{{}, {ETag: `"1"`, LastModified: date}, {LastModified: date}} {
		req.URL = parse("https://up.test/index.yaml")
		resp, err := pool.Get(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		resp.Body = nil
		want := []upstream.Response{
			{Size: 5, ETag: `"1"`, LastModified: date},
			{NotModified: true, ETag: `"1"`, LastModified: date},
			{NotModified: true, LastModified: date},
		}[i]
		if *resp != want {
			t.Errorf("got %+v, want %+v", *resp, want)
		}
	}
	equal(t, s.headers("If-None-Match"), "", `"1"`, "")
	equal(t, s.headers("If-Modified-Since"), "", "", date)
}
