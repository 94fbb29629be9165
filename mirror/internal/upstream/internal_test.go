package upstream

import (
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAddressesThatTheInternetDoesNotRouteArePrivate(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true: {
			"127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "0.1.2.3", "224.0.0.1",
			"255.255.255.255", "::", "::1", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1",
		},
		false: {"203.0.113.1", "172.32.0.1", "100.128.0.1", "2001:db8::1", "::ffff:203.0.113.1", "64:ff9b::203.0.113.1"},
	} {
		for _, address := range addresses {
			if got := privateIP(netip.MustParseAddr(address)); got != want {
				t.Errorf("privateIP(%s) = %t", address, got)
			}
		}
	}
}

func TestChallengesAreReadAsRegistriesWriteThem(t *testing.T) {
	token := challenge{scheme: bearer, realm: "https://a/t?x=1", service: "s"}
	for _, tt := range []struct {
		headers []string
		want    challenge
	}{
		{[]string{`Bearer realm="https://a/t?x=1",service="s"`}, token},
		{[]string{`BEARER  Realm = https://a/t?x=1, Service=s`}, token},
		{[]string{`Basic realm="b"`, `Bearer realm="https://a/t?x=1" service="s"`}, token},
		{[]string{`Bearer service="s",realm="https://a/t?x=1", Other realm="o", Basic realm="a, Bearer realm=\"no\""`}, token},
		{[]string{`Bearer realm="r",scope="repository:a:pull,push x:\"y",error="insufficient_scope"`}, challenge{bearer, "r", "", `repository:a:pull,push x:"y`, true}},
		{[]string{`Negotiate abc==, Basic`}, challenge{scheme: basic}},
		{[]string{`Bearer error="x", Basic realm="b"`}, challenge{scheme: basic}},
		{[]string{`NTLM`}, challenge{}},
		{nil, challenge{}},
	} {
		if got := parseChallenge(http.Header{"Www-Authenticate": tt.headers}); got != tt.want {
			t.Errorf("%q: got %+v, want %+v", tt.headers, got, tt.want)
		}
	}
}

func TestRetriesArePacedByTheKindOfFailure(t *testing.T) {
	for name, tt := range map[string]struct {
		failure     failure
		attempts    int
		least, most time.Duration
	}{
		"no network":  {failure{attempts: attemptsUnreachable}, 3, 500 * time.Millisecond, time.Second},
		"busy":        {failure{attempts: attemptsBusy}, 5, 2800 * time.Millisecond, 4700 * time.Millisecond},
		"Retry-After": {failure{attempts: attemptsBusy, retryAfter: 7 * time.Second}, 5, 28 * time.Second, 28 * time.Second},
		"permanent":   {failure{}, 1, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				var at []time.Duration
				_ = New(Options{}).retrier().do(t.Context(), func() error {
					at = append(at, time.Since(start))
					return tt.failure
				})
				if last := slices.Max(at); len(at) != tt.attempts || last < tt.least || last > tt.most {
					t.Errorf("attempts at %v, want %d, the last between %s and %s", at, tt.attempts, tt.least, tt.most)
				}
			})
		})
	}
}

func FuzzQuotaHeaders(f *testing.F) {
	f.Add("100;w=21600", "76;w=21600", "", "")
	f.Add("10, 10;w=1", "0", "1704067500", "1e300")
	f.Add("-1;w=-1", "-5;w=99999999999", "8589934591", "NaN")
	f.Fuzz(func(t *testing.T, limit, remaining, reset, retryAfter string) {
		q, _ := quotaIn(http.Header{"Ratelimit-Limit": {limit}, "Ratelimit-Remaining": {remaining}, "Ratelimit-Reset": {reset}, "Retry-After": {retryAfter}})
		if q.Limit < 0 || q.Remaining < 0 || q.Window < 0 || !q.Reopens.IsZero() && (q.Reopens.Before(q.Seen) || q.Reopens.Sub(q.Seen) > longestClosure) {
			t.Errorf("got %+v", q)
		}
	})
}

func FuzzContentRange(f *testing.F) {
	for _, seed := range []string{"bytes 0-9/10", "bytes 5-4/10", "bytes 0-9/*", "bytes */10", "bytes -1-9/10", "bytes 0-9223372036854775807/1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if s, size, ok := parseContentRange(value); ok && (s.start < 0 || s.size() <= 0 || s.end > size) {
			t.Errorf("%q gives %v of %d", value, s, size)
		}
	})
}
