package upstream

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// quotaIn reads Docker Hub's "RateLimit-Remaining: 76;w=21600", and the same with no window.
// See https://docs.docker.com/docker-hub/usage/pulls/.
func quotaIn(header http.Header) (q Quota, ok bool) {
	q.Remaining, q.Window, ok = parseRateLimit(header.Get("RateLimit-Remaining"))
	if !ok {
		return Quota{}, false
	}
	limit, window, _ := parseRateLimit(header.Get("RateLimit-Limit"))
	q.Limit = limit
	q.Window = max(q.Window, window)
	q.Seen = time.Now().UTC()

	wait := retryAfter(header)
	if wait == 0 {
		wait = resetIn(header)
	}
	if wait == 0 {
		wait = time.Duration(q.Window) * time.Second
	}
	if q.Remaining == 0 && wait > 0 {
		q.Reopens = q.Seen.Add(min(wait, longestClosure))
	}
	return q, true
}

// parseRateLimit reads "76" and "76;w=21600". Of a list, it reads the first.
func parseRateLimit(value string) (count, window int, ok bool) {
	value, _, _ = strings.Cut(value, ",")
	number, parameters, _ := strings.Cut(value, ";")
	parsed, err := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
	for parameter := range strings.SplitSeq(parameters, ";") {
		if seconds, found := strings.CutPrefix(strings.TrimSpace(parameter), "w="); found {
			length, _ := strconv.ParseUint(seconds, 10, 31)
			window = int(length)
		}
	}
	return int(max(parsed, 0)), window, err == nil
}

// resetIn reads RateLimit-Reset, which the IETF's draft gives in seconds and GitLab as a Unix time.
func resetIn(header http.Header) time.Duration {
	const unixTimes = 1_000_000_000
	value, err := strconv.ParseUint(header.Get("RateLimit-Reset"), 10, 33)
	switch {
	case err != nil:
		return 0
	case value < unixTimes:
		return time.Duration(value) * time.Second
	}
	return max(0, time.Unix(int64(value), 0).Sub(upstreamsClock(header)))
}
