package upstream_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

func page(link string, tags ...string) http.HandlerFunc {
	return ok(`{"name":"app","tags":["`+strings.Join(tags, `","`)+`"]}`, "Link", link)
}

func tags(t *testing.T, s *server) (string, error) {
	all, err := repositoryOn(t, s).Tags(t.Context())
	return strings.Join(all, " "), err
}

func TestTagsArePagedByTheLinksQuery(t *testing.T) {
	for _, link := range []string{
		`</v2/app/tags/list?cursor=a%2Bb,c>; rel="next"`,
		`<?cursor=a%2Bb,c>;rel=next`,
		`<https://inner.test/repository/x/v2/app/tags/list?cursor=a%2Bb,c>; rel="next"`,
		`<?cursor=0>; rel="prev", <?cursor=a%2Bb,c>; title="x"; REL="last next"`,
	} {
		s := serve(t, script(page(link, "1", "2"), page(`<?cursor=0>; rel="prev"`, "2", "not a tag", "3")))
		wants(t, "1 2 3")(tags(t, s))
		equal(t, s.requests(), "GET /v2/app/tags/list?n=1000", "GET /v2/app/tags/list?cursor=a%2Bb,c")
	}
}

func TestTagsSurviveOddRegistries(t *testing.T) {
	var thousand []string
	for i := range 1000 {
		thousand = append(thousand, strconv.Itoa(i))
	}
	all := strings.Join(thousand, " ")
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"null":                  {ok(`{"name":"app","tags":null}`), ""},
		"no field":              {ok(`{"name":"app"}`), ""},
		"compressed":            {ok(gzipped(`{"tags":["1"]}`), "Content-Encoding", "gzip"), "1"},
		"n is refused":          {script(reply(400, ""), page("", "1")), "1"},
		"a loop":                {script(page("<?p=2>; rel=next", "1"), page("<?p=3>; rel=next", "2"), page("<?p=2>; rel=next", "3")), "1 2 3"},
		"an empty page":         {script(ok(`{"tags":[]}`, "Link", "<?p=2>; rel=next"), page("", "1")), "1"},
		"cut at n with no link": {script(page("", thousand...), page("", "x")), all + " x"},
		"last is ignored":       {page("", thousand...), all},
		"last is refused":       {script(page("", thousand...), reply(405, "")), all},
	} {
		t.Run(name, func(t *testing.T) { wants(t, tt.want)(tags(t, serve(t, tt.handler))) })
	}
}

func TestAnIncompleteTagListIsAnError(t *testing.T) {
	endless := func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.FormValue("p"))
		page(fmt.Sprintf("<?p=%d>; rel=next", n+1), "1")(w, r)
	}
	for name, tt := range map[string]struct {
		handler     http.HandlerFunc
		class, part string
	}{
		"no repository":  {reply(404, `{"errors":[{"code":"NAME_UNKNOWN"}]}`), "gone notfound", "NAME_UNKNOWN"},
		"a missing page": {script(page("<?p=2>; rel=next", "1"), reply(404, "")), "", "404"},
		"a web page":     {ok("<html></html>"), "", "HTML page"},
		"other JSON":     {ok(`{"errors":[]}`), "", "not a list of tags"},
		"no end":         {endless, "", "5000 pages"},
	} {
		t.Run(name, func(t *testing.T) { fails(t, tt.class, "tags of up.test/app", tt.part)(tags(t, serve(t, tt.handler))) })
	}
}

func referrersPage(link string, digests ...digest.Digest) http.HandlerFunc {
	var entries []string
	for _, d := range digests {
		entries = append(entries, fmt.Sprintf(`{"digest":%q,"artifactType":"sig"}`, d))
	}
	return ok(fmt.Sprintf(`{"mediaType":%q,"manifests":[%s]}`, ocispec.MediaTypeImageIndex, strings.Join(entries, ",")), "Link", link)
}

func referrers(t *testing.T, handler http.HandlerFunc) (string, error) {
	all, err := repositoryOn(t, serve(t, handler)).Referrers(t.Context(), digest.FromString(manifest))
	var got string
	for _, desc := range all {
		got += desc.ArtifactType + "@" + desc.Digest.String() + " "
	}
	return got, err
}

func TestReferrersArePagedToTheEnd(t *testing.T) {
	a, b := digest.FromString("a"), digest.FromString("b")
	wants(t, fmt.Sprintf("sig@%s sig@%s ", a, b))(referrers(t, script(referrersPage("<?p=2>; rel=next", a, "sha256:../x"), referrersPage("", a, b))))
	wants(t, "")(referrers(t, referrersPage("")))
}

func TestAMissingReferrersAPIIsToldFromAFault(t *testing.T) {
	for _, status := range []int{400, 401, 403, 404, 405, 406, 501} {
		fails(t, "unsupported")(referrers(t, reply(status, "")))
	}
	fails(t, "unsupported")(referrers(t, ok("<html></html>")))
	fails(t, "unsupported")(referrers(t, ok("{}")))
	seeOther := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/-/packages", http.StatusSeeOther) }
	fails(t, "unsupported")(referrers(t, script(seeOther, reply(429, ""))))
	wants(t, "")(referrers(t, script(redirectTo("/v2/elsewhere/referrers/x"), referrersPage(""))))
	fails(t, "temporary")(referrers(t, reply(503, "")))
	fails(t, "")(referrers(t, script(referrersPage("<?p=2>; rel=next"), reply(404, ""))))
	fails(t, "")(referrers(t, script(referrersPage("<?p=2>; rel=next"), ok("{}"))))
}
