package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const acceptManifest = "Accept: " + ocispec.MediaTypeImageManifest

// wrkReport has wrk end with a line of JSON.
const wrkReport = `
function done(s)
  local e = s.errors
  print(string.format('\n{"requests": %d, "bytes": %.0f, "microseconds": %d, "errors": %d}',
    s.requests, s.bytes, s.duration, e.connect + e.read + e.write + e.status + e.timeout))
end
`

// wrkRotation has wrk ask for each of the list "paths" in turn.
const wrkRotation = `
local requests, i = {}, 0
function init() for n, path in ipairs(paths) do requests[n] = wrk.format(nil, path) end end
function request() i = i % #requests + 1; return requests[i] end
`

// load is what wrk sends for one second.
type load struct {
	connections int
	paths       []string
	unit        unit
}

func (l load) on(b *testing.B, origin string, headers ...string) trial {
	b.Helper()
	wrk := NewClient(b, "wrk")
	args := l.args(wrk, origin, headers...)
	return func() float64 {
		got := readWrk(b, origin, wrk.Run(args...))
		if l.unit == bytesPerSecond {
			return got.Bytes / got.Microseconds * 1e6
		}
		return got.Requests / got.Microseconds * 1e6
	}
}

// args returns those of wrk, whose script it writes to the folder of c.
func (l load) args(c *Client, origin string, headers ...string) []string {
	script := wrkReport
	if len(l.paths) > 1 {
		script += `paths = {"` + strings.Join(l.paths, `", "`) + `"}` + wrkRotation
	}
	args := []string{fmt.Sprint("-t", min(2, l.connections)), fmt.Sprint("-c", l.connections), "-d1s", "--timeout=30s"}
	args = append(args, "-s", c.Write("script.lua", []byte(script)), "-H", acceptManifest)
	for _, header := range headers {
		args = append(args, "-H", header)
	}
	return append(args, origin+l.paths[0])
}

type wrkResult struct{ Requests, Bytes, Microseconds, Errors float64 }

func readWrk(b *testing.B, origin, output string) wrkResult {
	_, report, _ := strings.Cut(output, "\n\n{")
	got := Decode[wrkResult](b, "{"+report)
	if got.Errors > 0 {
		b.Fatalf("%.0f requests to %s failed", got.Errors, origin)
	}
	return got
}

// client keeps a connection for each request that it has under way.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// send returns the response, with its body open, if it has this status.
func send(c *http.Client, method, url string, body []byte, status int) (*http.Response, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if strings.Contains(url, "/manifests/") {
		request.Header.Set("Accept", ocispec.MediaTypeImageManifest)
		request.Header.Set("Content-Type", ocispec.MediaTypeImageManifest)
	}
	response, err := c.Do(request)
	if err == nil && response.StatusCode != status {
		response.Body.Close()
		return nil, fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return response, err
}

// exchange is send that reads the body, and returns where the response points.
func exchange(method, url string, body []byte, status int) (location *url.URL, err error) {
	response, err := send(client, method, url, body, status)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	location, _ = response.Location() // most have none
	_, err = io.Copy(io.Discard, response.Body)
	return location, err
}

// push sends an image as docker push does, to a repository's URL that ends in a slash.
func push(b *testing.B, repo, tag string, image upstream.Artifact) {
	b.Helper()
	blobs := image.Blobs()
	inParallel(b, 5, len(blobs), func(i int) error { return upload(repo, blobs[i]) })
	if _, err := exchange(http.MethodPut, repo+"manifests/"+tag, image.Bytes(), http.StatusCreated); err != nil {
		b.Fatal(err)
	}
}

func upload(repo string, blob upstream.Blob) error {
	if _, err := exchange(http.MethodHead, repo+"blobs/"+blob.Digest().String(), nil, http.StatusNotFound); err != nil {
		return err
	}
	next, err := exchange(http.MethodPost, repo+"blobs/uploads/", nil, http.StatusAccepted)
	if err != nil {
		return err
	}
	if next, err = exchange(http.MethodPatch, next.String(), blob.Bytes(), http.StatusAccepted); err != nil {
		return err
	}
	next.RawQuery = strings.TrimPrefix(next.RawQuery+"&digest="+blob.Digest().String(), "&")
	_, err = exchange(http.MethodPut, next.String(), nil, http.StatusCreated)
	return err
}

func download(b *testing.B, url string) []byte {
	b.Helper()
	response, err := send(client, http.MethodGet, url, nil, http.StatusOK)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		b.Fatal(err)
	}
	return content
}

// each calls do with every number below count, limit at a time, and returns the first error.
func each(limit, count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func inParallel(b *testing.B, limit, count int, do func(int) error) {
	b.Helper()
	if err := each(limit, count, do); err != nil {
		b.Fatal(err)
	}
}
