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

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// fetchChart downloads and checks a chart, and keeps it in the session's spool.
func (s *Session) fetchChart(ctx context.Context, ref ChartRef) (*Chart, error) {
	c := &Chart{Ref: ref, New: true}
	fetch := s.fetchListed
	if ref.Repo.OCI() {
		fetch = s.fetchTagged
	}
	if err := fetch(ctx, c); err != nil {
		return nil, err
	}
	if ref.Pin != "" && c.Digest != ref.Pin {
		return nil, fmt.Errorf("the upstream's archive has the digest %s, but the lock pins %s; if the change is expected, run atoll lock again", c.Digest, ref.Pin)
	}
	return c, nil
}

// fetchTagged takes a chart from a registry, and keeps its manifest as it is.
func (s *Session) fetchTagged(ctx context.Context, c *Chart) (err error) {
	src := s.source(c.Ref.image(), c.Ref.NamedBy)
	c.remote, c.tag = src.remote, naming.Tag(c.Ref.Version)
	if c.manifest, err = src.chartManifest(ctx, cmp.Or(c.Ref.Manifest.String(), c.tag)); err != nil {
		return err
	}
	if err := s.downloadRoom.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.downloadRoom.Release(1)
	archive, err := src.read(ctx, c.manifest.ChartArchive(), chartfile.MaxSize)
	if err != nil {
		return fmt.Errorf("its archive: %w", err)
	}
	file, err := s.inspect(c, archive)
	if err != nil {
		return err
	}
	if !sameVersion(file.Metadata.Version, c.Ref.Version) {
		return fmt.Errorf("the tag %s holds version %s; ask the chart's publisher to correct it", c.tag, file.Metadata.Version)
	}
	return s.spool(archive)
}

func (src source) chartManifest(ctx context.Context, reference string) (*store.Manifest, error) {
	top, err := src.fetchManifest(ctx, reference)
	if err != nil {
		return nil, err
	}
	return src.chartIn(ctx, top)
}

// chartIn returns top, or the chart in it if it is an index: some projects publish their
// chart and their images under one tag.
func (src source) chartIn(ctx context.Context, top *store.Manifest) (*store.Manifest, error) {
	tree, err := src.tree(ctx, top)
	if err != nil {
		return nil, err
	}
	for node := range tree.All() {
		if node.Manifest != nil && node.Manifest.IsChart() {
			return node.Manifest, nil
		}
	}
	return nil, fmt.Errorf("it is %w; list an image or another artifact under images", store.ErrNotChart)
}

// entry returns what a classic repository's index says of a version.
func (s *Session) entry(ctx context.Context, ref ChartRef) (repoindex.Entry, error) {
	index, err := s.index(ctx, ref.Repo, ref.NamedBy)
	if err != nil {
		return repoindex.Entry{}, err
	}
	entry, ok := index.Version(ref.Name, ref.Version)
	if !ok {
		return repoindex.Entry{}, reworded{fmt.Sprintf("%s does not list this version", ref.Repo), upstream.ErrNotFound}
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
	if err := s.downloadRoom.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.downloadRoom.Release(1)
	c.created = entry.Created.UTC()
	var failure error
	for _, link := range entry.URLs {
		c.Warnings, c.awaitsProvenance = nil, false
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

// download is a chart's files as they came.
type download struct {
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
	fetch := s.downloadFiles
	if u.Scheme == "oci" {
		fetch = s.downloadArtifact
	}
	got, err := fetch(ctx, c, u, namedBy)
	if err != nil {
		return err
	}
	listed, actual := digest.NewDigestFromEncoded(digest.SHA256, entry.Digest), digest.FromBytes(got.archive)
	if entry.Digest != "" && listed != actual && listed != got.manifest {
		// A page or a cut-off file is better named as such than by its digest.
		_, unreadable := chartfile.Read(got.archive)
		return fmt.Errorf("the index gives the digest %s, but the archive has %s; %w",
			listed, actual, cmp.Or(unreadable, errors.New("ask the repository's owner to correct it")))
	}
	return s.adopt(c, got.archive, got.provenance)
}

func (s *Session) downloadFiles(ctx context.Context, c *Chart, u *url.URL, namedBy string) (got download, err error) {
	request := upstream.Request{URL: u, Repo: c.Ref.Repo.URL(), Via: s.via(namedBy)}
	if got.archive, err = s.get(ctx, request, chartfile.MaxSize); err != nil {
		return got, err
	}
	got.provenance = s.provenanceBeside(ctx, c, request)
	return got, ctx.Err()
}

func (s *Session) get(ctx context.Context, request upstream.Request, limit int64) ([]byte, error) {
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
	} else if int64(len(content)) > limit {
		return nil, tooLarge
	}
	return content, nil
}

// downloadArtifact follows an index entry that points into a registry, as Bitnami's do.
func (s *Session) downloadArtifact(ctx context.Context, c *Chart, u *url.URL, namedBy string) (got download, err error) {
	image, err := naming.ParseImageRepository(u.Host + naming.Tag(u.Path))
	if err != nil {
		return got, err
	}
	src := s.source(image, namedBy)
	m, err := src.chartManifest(ctx, cmp.Or(image.Reference(), naming.Tag(c.Ref.Version)))
	if err != nil {
		return got, err
	}
	got.manifest = m.Digest
	if got.archive, err = src.read(ctx, m.ChartArchive(), chartfile.MaxSize); err != nil || m.ChartProvenance().Digest == "" {
		return got, err
	}
	got.provenance, err = src.read(ctx, m.ChartProvenance(), maxProvenanceSize)
	return got, err
}

// adopt checks an archive that came with no manifest, and makes one for it.
func (s *Session) adopt(c *Chart, archive, provenance []byte) error {
	file, err := s.inspect(c, archive)
	if err != nil {
		return err
	}
	if got := file.Metadata; got.Name != c.Ref.Name || !sameVersion(got.Version, c.Ref.Version) {
		return fmt.Errorf("the index lists %s %s, but the archive holds %s %s; ask the repository's owner to correct it",
			c.Ref.Name, c.Ref.Version, got.Name, got.Version)
	}
	artifact, err := newArtifact(file.Metadata, archive, provenance)
	if err != nil {
		return err
	}
	c.manifest, c.tag = artifact.manifest, naming.Tag(file.Metadata.Version)
	for _, blob := range artifact.blobs {
		if err := s.spool(blob); err != nil {
			return err
		}
	}
	return nil
}

// sameVersion compares as Helm does, so a leading "v" and build metadata do not count.
func sameVersion(a, b string) bool {
	va, errA := semver.NewVersion(a)
	vb, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && va.Equal(vb)
}
