package mirror

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// A file that a source names may hold secrets. So it is not put in the store, from which it would be
// served and exported. The source reads a copy in the cache.

type fileKey struct{ url, namedBy string }

// fileVersion is what a server said of a file. It says nothing of another that stands in for it later.
type fileVersion struct {
	validators
	StandIn string `json:"standIn,omitempty"`
}

// fileCopy is the place in the cache of one URL's file.
type fileCopy struct {
	url   *url.URL
	cache filecache.Dir[fileVersion]
}

func (a *Archives) fileCopy(rawURL string) (fileCopy, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// It is not quoted, since it may hold a login.
		return fileCopy{}, problem.New("", "the URL is not that of a file").Fix("write one that begins with https:// or http://")
	}
	return fileCopy{url: u, cache: cacheIn[fileVersion](a.store, sourceFilesFolder)}, nil
}

func (c fileCopy) String() string { return redact.URL(c.url) }

// key leaves out the login, so that a new password loses no copy.
func (c fileCopy) key() string { return c.String() + "?" + c.url.RawQuery }

// read returns nil if there is no whole copy.
func (c fileCopy) read() ([]byte, fileVersion) {
	version, entry := c.cache.Open(c.key())
	if entry == nil {
		return nil, fileVersion{}
	}
	defer entry.Close()
	content, err := readDownload(entry)
	if err != nil {
		return nil, fileVersion{}
	}
	return content, version
}

// write reads the copy back, since the cache reports no errors and verify relies on this one.
func (c fileCopy) write(content []byte, version fileVersion) error {
	entry := c.cache.Create(c.key(), version)
	_, err := entry.Write(content)
	entry.Close(err == nil)
	if kept, _ := c.read(); kept == nil || !bytes.Equal(kept, content) {
		return problem.New("", "it could not be kept in %s", c.cache).Fix("check that the folder can be written, and has room")
	}
	return nil
}

func readDownload(body io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(body, maxReadFile+1))
	if len(content) > maxReadFile {
		return nil, ErrFileTooLarge
	}
	return content, err
}

// Download returns the file at an http or https URL as a sync last fetched it.
func (a *Archives) Download(_ context.Context, url, _ string) ([]byte, error) {
	c, err := a.fileCopy(url)
	if err != nil {
		return nil, err
	}
	content, _ := c.read()
	if content == nil {
		return nil, notFetched(c.String())
	}
	return content, nil
}

// Download returns the file at an http or https URL, which callers share. Only a session that fetches
// keeps it. If the upstream fails and there is an earlier copy, there is both a result and an error.
func (s *Session) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	return s.files.Do(fileKey{url, namedBy}, func() ([]byte, error) {
		c, err := s.fileCopy(url)
		if err != nil {
			return nil, err
		}
		content, err := s.fetchSourceFile(ctx, c, namedBy)
		return content, about(c.String(), err)
	})
}

func (s *Session) fetchSourceFile(ctx context.Context, c fileCopy, namedBy string) ([]byte, error) {
	standIn := fmt.Sprint(s.cfg.Upstreams[naming.URLHost(c.url)].URL)
	earlier, known := c.read()
	if known.StandIn != standIn {
		known = fileVersion{}
	}
	response, err := s.pool.Get(ctx, upstream.Request{
		URL:          c.url,
		Via:          s.viaURL(c.url, namedBy),
		ETag:         known.ETag,
		LastModified: known.LastModified,
	})
	if err != nil {
		return earlier, err
	}
	defer response.Body.Close()
	switch {
	case response.NotModified:
		return earlier, nil
	case response.Size > maxReadFile:
		return earlier, ErrFileTooLarge
	}
	content, err := readDownload(response.Body)
	if err == nil && s.mode == Fetch {
		err = c.write(content, fileVersion{validators{response.ETag, response.LastModified}, standIn})
	}
	if err != nil {
		return earlier, err
	}
	return content, nil
}
