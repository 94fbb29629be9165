package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/bundle"
)

const (
	// plainCharts is where charts go that come as bare archives.
	plainCharts = "charts"

	provenanceSuffix  = ".prov"
	maxProvenanceSize = 1 << 20
)

// parcel is a manifest that a file wants served for its own sake, with all below it.
type parcel struct {
	bundle.Manifest
	delivery *mirror.Delivery // kept only for a chart, which must wait for what it needs
}

func (p *parcel) key() store.Ref { return store.Ref{Repo: p.Repo, Digest: p.Digest} }

// names returns each name that p is to have.
func (p *parcel) names() (names []store.Import) {
	for _, tag := range p.Tags {
		names = append(names, store.Import{Repo: p.Repo, Tag: tag.Name, Digest: p.Digest, MovedAt: tag.MovedAt})
	}
	if len(names) == 0 {
		return []store.Import{{Repo: p.Repo, Digest: p.Digest}}
	}
	return names
}

// manifest returns one that the store has unnamed, or an empty one. Whoever delivers it says what is wrong.
func (j *importJob) manifest(ctx context.Context, d digest.Digest) *store.Manifest {
	if raw, err := j.store.ReadUnnamed(ctx, d, store.MaxManifestSize); err == nil {
		if m, err := store.ParseManifest(raw, d); err == nil {
			return m
		}
	}
	return &store.Manifest{}
}

// bundleParcels leaves out the manifests that are only an index's children.
func (j *importJob) bundleParcels(ctx context.Context) (parcels []*parcel) {
	children := map[store.Ref]bool{}
	for _, m := range j.record.Manifests {
		for _, child := range j.manifest(ctx, m.Digest).Children {
			children[store.Ref{Repo: m.Repo, Digest: child.Digest}] = true
		}
	}
	for _, m := range j.record.Manifests {
		if p := (&parcel{Manifest: m}); len(m.Tags) > 0 || m.Chart != nil || !children[p.key()] {
			parcels = append(parcels, p)
		}
	}
	return parcels
}

func (j *importJob) chartParcel(ctx context.Context) ([]*parcel, error) {
	archive, err := readFileAtMost(j.opts.File, mirror.MaxChartSize)
	if err != nil {
		return nil, err
	}
	provenance, err := readFileAtMost(j.opts.File+provenanceSuffix, maxProvenanceSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its provenance file: %w", err)
	}
	if has, _ := j.store.HasBlob(ctx, digest.FromBytes(archive)); !has { // Wrap meets any failure again
		j.sink.stored += int64(len(archive))
	}
	d, name, version, err := j.mirror.Wrap(ctx, archive, provenance, j.sink.hold)
	if err != nil {
		return nil, err
	}
	repo, tag := naming.Join(plainCharts, name), naming.Tag(version)
	if repo == plainCharts || !naming.Valid(repo) || !naming.ValidTag(tag) {
		return nil, fmt.Errorf("chart %.80q %.80q has no name that OCI allows; rename it in its Chart.yaml", name, version)
	}
	return []*parcel{{Manifest: bundle.Manifest{Repo: repo, Digest: d, Tags: []bundle.Tag{{Name: tag}}}}}, nil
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
	return readAtMost(file, limit)
}

// archiveParcels names what another tool's archive lists. Some tools also list children
// and referrers, with no name; those go where their index or their subject goes.
func (j *importJob) archiveParcels(ctx context.Context, images []bundle.Listed) ([]*parcel, error) {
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
	n := namer{repos: map[digest.Digest][]string{}, tags: map[tagName]digest.Digest{}, byKey: map[store.Ref]*parcel{}}
	var followers []digest.Digest
	for _, image := range images {
		repo, tag := given, cmp.Or(givenTag, image.Name)
		switch {
		case image.Whole():
			repo, tag, err = placeImage(j.mirror.Config(), image.Name)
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
	return n.parcels, nil
}

func (j *importJob) givenName() (repo, tag string, err error) {
	if j.opts.Name == "" {
		return "", "", nil
	}
	if repo, tag, err = placeImage(j.mirror.Config(), j.opts.Name); err != nil {
		return "", "", badTarget("--name: %v", err)
	}
	return repo, tag, nil
}

func nameless(image bundle.Listed) error {
	if image.Name != "" {
		return fmt.Errorf("it gives an image only the tag %.128q; say where that belongs with atoll import --name REPOSITORY", image.Name)
	}
	return fmt.Errorf("it gives the image %s no name; give one with atoll import --name REPOSITORY:TAG", image.Digest)
}

// placeImage returns where a reference is at Atoll. As for a client, Atoll's own
// addresses and loopback stand for no upstream.
func placeImage(cfg *config.Config, reference string) (repo, tag string, err error) {
	ref, err := naming.ParseImageRepository(reference)
	switch {
	case err != nil:
		return "", "", err
	case !cfg.IsAddress(ref.Host) && !naming.Loopback(ref.Host):
		return ref.Name(), ref.Tag, nil
	case naming.Host(naming.First(ref.Path)) == naming.DockerHub:
		repo, _, err = placeImage(cfg, ref.Path)
		return repo, ref.Tag, err
	case naming.Reserved(ref.Path):
		return "", "", fmt.Errorf("image %q: names that begin with %s are reserved for Atoll; tag it otherwise", reference, naming.First(ref.Path))
	default:
		return ref.Path, ref.Tag, nil
	}
}

// namer gathers an archive's names into parcels.
type namer struct {
	parcels []*parcel
	byKey   map[store.Ref]*parcel
	repos   map[digest.Digest][]string
	tags    map[tagName]digest.Digest
}

func (n *namer) add(repo, tag string, d digest.Digest) error {
	key := store.Ref{Repo: repo, Digest: d}
	if n.byKey[key] == nil {
		n.byKey[key] = &parcel{Manifest: bundle.Manifest{Repo: repo, Digest: d}}
		n.parcels, n.repos[d] = append(n.parcels, n.byKey[key]), append(n.repos[d], repo)
	}
	switch other := n.tags[tagName{repo, tag}]; {
	case tag == "" || other == d:
	case !naming.ValidTag(tag):
		return fmt.Errorf("%.140q is not a tag that OCI allows; give one with --name REPOSITORY:TAG", tag)
	case other != "":
		return fmt.Errorf("two of its images would be %s:%s; save each under a name of its own, or give --name no tag", repo, tag)
	default:
		n.tags[tagName{repo, tag}] = d
		n.byKey[key].Tags = append(n.byKey[key].Tags, bundle.Tag{Name: tag})
	}
	return nil
}

// reposOf returns the repositories of d and of all that it belongs to.
func (n *namer) reposOf(d digest.Digest, owners map[digest.Digest][]digest.Digest) (repos []string) {
	seen := map[digest.Digest]bool{}
	for queue := []digest.Digest{d}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next], repos, queue = true, union(repos, n.repos[next]), append(queue, owners[next]...)
		}
	}
	return slices.Clip(repos)
}
