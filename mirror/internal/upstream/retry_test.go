package upstream_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestStatusesAreClassifiedAndRetriedByKind(t *testing.T) {
	for _, tt := range []struct {
		status   int
		class    string
		requests int
	}{
		{204, "", 1},
		{206, "", 1},
		{304, "", 1},
		{400, "", 1},
		{401, "denied", 1},
		{403, "denied gone", 1},
		{404, "gone notfound", 1},
		{408, "temporary", 5},
		{410, "gone notfound", 1},
		{429, "temporary", 9},
		{500, "temporary", 5},
		{501, "", 1},
		{503, "temporary", 5},
	} {
		t.Run(http.StatusText(tt.status), func(t *testing.T) {
			s := serve(t, reply(tt.status, ""))
			fails(t, tt.class, "https://up.test/index.yaml: ", http.StatusText(tt.status))(get(t, poolFor(t, s), "https://up.test/index.yaml", anonymous))
			count(t, "requests", len(s.requests()), tt.requests)
		})
	}
}

func TestForbiddenIsNotGoneIfCredentialsWereSent(t *testing.T) {
	s := serve(t, reply(http.StatusForbidden, ""))
	pool := newPool(t, standingIn(s, robot))
	fails(t, "denied", "credentials for up.test")(get(t, pool, "https://up.test/a.tgz", configured))
	fails(t, "denied", "may have expired")(get(t, pool, "https://up.test/a.tgz?sig=s3cret-sas", anonymous))
}

func TestPassingFaultsAreRetried(t *testing.T) {
	s := serve(t, script(drop, reply(502, ""), reply(429, "", "Retry-After", "0.01"), cut(10, serveManifest), serveManifest))
	wants(t, manifest)(pull(t, repositoryOn(t, s)))
}

func TestRetryAfterBeyondTheCapFailsAtOnce(t *testing.T) {
	for name, headers := range map[string][]string{
		"seconds":               {"Retry-After", "3600"},
		"date on a wrong clock": {"Retry-After", "Mon, 01 Jan 2001 01:00:00 GMT", "Date", "Mon, 01 Jan 2001 00:00:00 GMT"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, reply(http.StatusServiceUnavailable, "", headers...))
			fails(t, "temporary", "wait of 1h0m0s", "limit of 1m0s")(pull(t, repositoryOn(t, s)))
			count(t, "requests", len(s.requests()), 1)
		})
	}
}

func TestRetryAfterBeyondTheDeadlineFailsWithTheUpstreamsAnswer(t *testing.T) {
	s := serve(t, reply(http.StatusServiceUnavailable, "", "Retry-After", "50"))
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	_, _, err := repositoryOn(t, s).Manifest(ctx, "v1")
	fails(t, "temporary", "503")("", err)
	count(t, "requests", len(s.requests()), 1)
}

func TestAnUpstreamThatNeverAnswersIsGivenUpOn(t *testing.T) {
	options := standingIn(serve(t, hang), config.Credentials{})
	options.StallTimeout = 20 * time.Millisecond
	fails(t, "temporary", "did not answer in time")(get(t, newPool(t, options), "https://up.test/index.yaml", anonymous))
}

func TestCancellationIsReportedAsSuch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	if _, _, err := repositoryOn(t, s).Manifest(ctx, "v1"); !errors.Is(err, context.Canceled) || upstream.Temporary(err) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestUnreachableHostsAreExplained(t *testing.T) {
	closed := serve(t, ok(""))
	closed.Close()
	fails(t, "temporary", "connection refused", "HTTPS_PROXY", "offline: true")(pull(t, repositoryOn(t, closed)))

	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {URL: parse("https://typo.test")}}})
	fails(t, "gone temporary", "nowhere.test does not exist")(get(t, pool, "https://nowhere.test/index.yaml", anonymous))
	fails(t, "temporary", "typo.test does not exist")(get(t, pool, "https://up.test/index.yaml", anonymous))
}

func TestErrorsHoldNoSecretThatAnUpstreamEchoes(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"in a message":  reply(400, `{"errors":[{"message":"bad\u001b[31m\n`+password+` `+basic("robot", password)[6:]+` s3cret-sas"}]}`),
		"in a page":     reply(500, "<html>"+password),
		"in a Location": redirectTo("ftp://robot:" + password + "@x/?sig=s3cret"),
		"in place of HTTP": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = conn.Write([]byte(password + "\r\n\r\n"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := get(t, newPool(t, standingIn(serve(t, handler), robot)), "https://u:s3cret@up.test/a.tgz?sig=s3cret-sas", configured)
			fails(t, classes(err), "https://up.test/a.tgz: ")("", err)
			if contains(err, basic("robot", password)[6:]) {
				t.Errorf("error holds the encoded login: %v", err)
			}
		})
	}
}
