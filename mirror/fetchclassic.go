package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// entry returns what a classic repository's index says of a version.
func (s *Session) entry(ctx context.Context, ref ChartRef) (repoindex.Entry, error) {
	index, err := s.Index(ctx, ref.Repo, ref.NamedBy)
	if err != nil {
		return repoindex.Entry{}, err
	}
	entry, ok := index.Version(ref.Name, ref.Version)
	if !ok {
		return repoindex.Entry{}, problem.New(problem.Absent, "%s does not list this version", ref.Repo)
	}
	return entry, nil
}

func pointsAtRegistry(entry repoindex.Entry) bool {
	return slices.ContainsFunc(entry.URLs, func(u string) bool { return strings.HasPrefix(u, "oci://") })
}

// fetchListed takes a chart from a classic repository, by the first of its URLs that works.
func (s *Session) fetchListed(ctx context.Context, c *Chart) error {
	entry, err := s.entry(ctx, c.Ref)
	if err != nil {
		return err
	}
	release, err := s.downloads.take(ctx, c.Ref.Repo.Host())
	if err != nil {
		return err
	}
	defer release()
	c.record.Created = entry.Created.UTC()
	var failure error
	for _, link := range entry.URLs {
		c.Notices = nil
		c.record.AwaitsProvenance = false
		err := s.fetchLink(ctx, c, entry, link)
		if err == nil {
			return nil
		}
		// The chart is gone only if it is gone from every URL.
		if failure == nil || upstream.Gone(failure) {
			failure = err
		}
	}
	return failure
}

// chartFiles is a chart's files as they came.
type chartFiles struct {
	archive, provenance []byte
	manifest            digest.Digest // if they came from a registry
}

func (s *Session) fetchLink(ctx context.Context, c *Chart, entry repoindex.Entry, link string) error {
	u, err := repoindex.ResolveURL(c.Ref.Repo.URL(), link)
	if err != nil {
		return err
	}
	namedBy := c.Ref.Repo.Host()
	if naming.URLHost(u) == namedBy {
		namedBy = c.Ref.NamedBy
	}
	fetch := s.downloadArchive
	if u.Scheme == "oci" {
		fetch = s.downloadArtifact
	}
	got, err := fetch(ctx, c, u, namedBy)
	if err != nil {
		return err
	}
	listed := digest.NewDigestFromEncoded(digest.SHA256, entry.Digest)
	actual := digest.FromBytes(got.archive)
	if entry.Digest != "" && listed != actual && listed != got.manifest {
		// A page or a cut-off file is better named as such than by its digest.
		_, unreadable := chartfile.Read(got.archive)
		return fmt.Errorf("the index gives the digest %s, but the archive has %s; %w",
			listed, actual, cmp.Or(unreadable, errors.New("ask the repository's owner to correct it")))
	}
	c.record.URL, c.record.Query = archiveURL(u)
	return s.adoptArchive(ctx, c, got.archive, got.provenance)
}

// archiveURL returns u as it may be stored, or nothing if it is not that of a file.
func archiveURL(u *url.URL) (withoutQuery, queryHash string) {
	file, err := naming.ParseFile(u.String())
	if err != nil {
		return "", ""
	}
	return file.String(), file.QueryHash()
}

func (s *Session) downloadArchive(ctx context.Context, c *Chart, u *url.URL, namedBy string) (got chartFiles, err error) {
	request := upstream.Request{URL: u, Repo: c.Ref.Repo.URL(), Via: s.via(namedBy)}
	got.archive, err = s.getContent(ctx, request, chartfile.MaxSize)
	if err != nil {
		return got, err
	}
	got.provenance = s.provenanceBeside(ctx, c, request)
	return got, ctx.Err()
}

func (s *Session) getContent(ctx context.Context, request upstream.Request, limit int64) ([]byte, error) {
	response, err := s.pool.Get(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	if response.Size > limit {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(content)) > limit {
		return nil, tooLarge
	}
	return content, nil
}

// downloadArtifact follows an index entry that points into a registry, as Bitnami's do.
func (s *Session) downloadArtifact(ctx context.Context, c *Chart, u *url.URL, namedBy string) (got chartFiles, err error) {
	image, err := naming.ParseImageRepository(u.Host + naming.Tag(u.Path))
	if err != nil {
		return got, err
	}
	registry := s.registry(image, namedBy)
	m, err := registry.chartManifest(ctx, cmp.Or(image.Reference(), naming.Tag(c.Ref.Version)))
	if err != nil {
		return got, err
	}
	got.manifest = m.Digest
	got.archive, err = graph.ReadBlob(ctx, registry, m.ChartArchive(), chartfile.MaxSize)
	if err != nil || m.ChartProvenance().Digest == "" {
		return got, err
	}
	got.provenance, err = graph.ReadBlob(ctx, registry, m.ChartProvenance(), store.MaxProvenanceSize)
	return got, err
}

// adoptArchive checks an archive that came with no manifest, and makes one for it.
func (s *Session) adoptArchive(ctx context.Context, c *Chart, archive, provenance []byte) error {
	artifact, err := s.Wrap(archive, provenance)
	if err != nil {
		return err
	}
	version, err := s.Validate(ctx, artifact, artifact.manifest)
	if err != nil {
		return err
	}
	if name := artifact.Metadata.Name; name != c.Ref.Name || !SameVersion(version, c.Ref.Version) {
		return problem.New("", "the index lists %s %s, but the archive holds %s %s", c.Ref.Name, c.Ref.Version, name, version).
			Fix("ask the repository's owner to correct it")
	}
	c.New = true
	c.tag = naming.Tag(version)
	if err := c.take(artifact); err != nil {
		return err
	}
	return s.findNeeds(ctx, c)
}
