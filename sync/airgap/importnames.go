package airgap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

const (
	// plainCharts is where charts go that come as bare archives.
	plainCharts = "charts"

	// ProvenanceSuffix ends the name of the file beside a chart's archive that is imported with it.
	ProvenanceSuffix = ".prov"
)

// manifest returns one that the store has unnamed, or an empty one. The walk says what is wrong.
func (j *importJob) manifest(ctx context.Context, d digest.Digest) *store.Manifest {
	m, err := j.store.Manifests.Unnamed(ctx, d)
	if err != nil {
		return &store.Manifest{}
	}
	return m
}

func (j *importJob) chartItem(ctx context.Context) ([]*importItem, error) {
	archive, err := readFileAtMost(j.opts.File, mirror.MaxChartSize)
	if err != nil {
		return nil, err
	}
	provenance, err := readFileAtMost(j.opts.File+ProvenanceSuffix, mirror.MaxProvenanceSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its provenance file: %w", err)
	}
	wrapped, err := j.archives.Wrap(archive, provenance)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	for d, content := range wrapped.Parts() {
		if err := j.sink.Put(ctx, ocispec.Descriptor{Digest: d, Size: int64(len(content))}, bytes.NewReader(content)); err != nil {
			return nil, err
		}
	}
	name, version := wrapped.Metadata.Name, wrapped.Metadata.Version
	repo, tag := naming.Join(plainCharts, name), naming.Tag(version)
	if repo == plainCharts || !naming.Valid(repo) || !naming.ValidTag(tag) {
		return nil, fmt.Errorf("chart %.80q %.80q has no name that OCI allows; rename it in its Chart.yaml", name, version)
	}
	return []*importItem{{Manifest: bundle.Manifest{Repo: repo, Digest: wrapped.Digest(), Root: true, Tags: []bundle.Tag{{Name: tag}}}}}, nil
}

func readFileAtMost(name string, limit int64) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return content, err
}

// archiveItems names what another tool's archive lists. Some tools also list children
// and referrers, with no name; those go where their index or their subject goes.
func (j *importJob) archiveItems(ctx context.Context, images []bundle.Listed) ([]*importItem, error) {
	given, givenTag, err := j.givenName()
	if err != nil {
		return nil, err
	}
	owners, isChild := map[digest.Digest][]digest.Digest{}, map[digest.Digest]bool{}
	for _, image := range images {
		m := j.manifest(ctx, image.Digest)
		for _, child := range m.Children {
			owners[child.Digest], isChild[child.Digest] = append(owners[child.Digest], image.Digest), true
		}
		if m.Subject != nil {
			owners[image.Digest] = append(owners[image.Digest], m.Subject.Digest)
		}
	}
	n := namer{repos: map[digest.Digest][]string{}, tags: map[string]digest.Digest{}, byKey: map[store.Ref]*importItem{}}
	var followers []digest.Digest
	for _, image := range images {
		repo, tag := given, cmp.Or(givenTag, image.Name)
		switch {
		case image.Whole():
			repo, tag, err = j.archives.Config().Names().Saved(image.Name)
		case image.Name == "" && owners[image.Digest] != nil:
			followers = append(followers, image.Digest)
			continue
		case given == "":
			err = nameless(image)
		case naming.AttachmentTag(image.Name):
			tag = image.Name
		}
		if err = cmp.Or(err, n.add(repo, tag, image.Digest)); err != nil {
			return nil, err
		}
	}
	for _, d := range followers {
		repos := n.reposOf(d, owners)
		if len(repos) == 0 && given == "" {
			return nil, nameless(bundle.Listed{Digest: d})
		} else if len(repos) == 0 {
			repos = []string{given}
		}
		for _, repo := range repos {
			if !isChild[d] {
				_ = n.add(repo, "", d) // only a tag can clash
			}
		}
	}
	return n.items, nil
}

func (j *importJob) givenName() (repo, tag string, err error) {
	if j.opts.Name == "" {
		return "", "", nil
	}
	if repo, tag, err = j.archives.Config().Names().Saved(j.opts.Name); err != nil {
		return "", "", problem.New(problem.Misuse, "--name: %v", err)
	}
	return repo, tag, nil
}

func nameless(image bundle.Listed) error {
	if image.Name != "" {
		return fmt.Errorf("it gives an image only the tag %.128q; say where that belongs with atoll import --name REPOSITORY", image.Name)
	}
	return fmt.Errorf("it gives the image %s no name; give one with atoll import --name REPOSITORY:TAG", image.Digest)
}

// namer gathers an archive's names into items.
type namer struct {
	items []*importItem
	byKey map[store.Ref]*importItem
	repos map[digest.Digest][]string
	tags  map[string]digest.Digest
}

func (n *namer) add(repo, tag string, d digest.Digest) error {
	key := store.Ref{Repo: repo, Digest: d}
	if n.byKey[key] == nil {
		n.byKey[key] = &importItem{Manifest: bundle.Manifest{Repo: repo, Digest: d, Root: true}}
		n.items, n.repos[d] = append(n.items, n.byKey[key]), append(n.repos[d], repo)
	}
	switch other := n.tags[repo+":"+tag]; {
	case tag == "" || other == d:
	case !naming.ValidTag(tag):
		return fmt.Errorf("%.140q is not a tag that OCI allows; give one with --name REPOSITORY:TAG", tag)
	case other != "":
		return fmt.Errorf("two of its images would be %s:%s; save each under a name of its own, or give --name no tag", repo, tag)
	default:
		n.tags[repo+":"+tag] = d
		n.byKey[key].Tags = append(n.byKey[key].Tags, bundle.Tag{Name: tag})
	}
	return nil
}

// reposOf returns the repositories of d and of all that it belongs to.
func (n *namer) reposOf(d digest.Digest, owners map[digest.Digest][]digest.Digest) (repos []string) {
	seen := map[digest.Digest]bool{}
	for queue := []digest.Digest{d}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next], repos, queue = true, append(repos, n.repos[next]...), append(queue, owners[next]...)
		}
	}
	slices.Sort(repos)
	return slices.Compact(repos)
}
