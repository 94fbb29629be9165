package graph

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/store"
)

// What an upstream may say.
var (
	errAbsent = problem.New(problem.Absent, "not found upstream")
	errDenied = problem.New(problem.Denied, "forbidden")
	errBusy   = problem.New(problem.Temporary, "503")
	errFailed = problem.New(problem.Failed, "a bad certificate")
)

// memory is a source in which every repository has all the content.
type memory struct {
	t         *testing.T
	tags      map[string]digest.Digest // by REPO:TAG
	manifests map[digest.Digest]*store.Manifest
	blobs     map[digest.Digest][]byte
	records   map[digest.Digest]store.Record
	referrers map[digest.Digest][]Found
	// faults holds the answer for a digest, for REPO:TAG or for "referrers".
	faults map[string]error
}

func newMemory(t *testing.T) *memory {
	return &memory{
		t:         t,
		tags:      map[string]digest.Digest{},
		manifests: map[digest.Digest]*store.Manifest{},
		blobs:     map[digest.Digest][]byte{},
		records:   map[digest.Digest]store.Record{},
		referrers: map[digest.Digest][]Found{},
		faults:    map[string]error{},
	}
}

// add gives an artifact a name, as REPO:TAG, unless that is empty.
func (m *memory) add(name string, a upstream.Artifact) upstream.Artifact {
	for _, child := range a.Children {
		m.add("", child)
	}
	for _, blob := range a.Blobs() {
		m.blobs[blob.Digest()] = blob.Bytes()
	}
	manifest, err := store.ParseManifest(a.Bytes(), "")
	must(m.t, err)
	m.manifests[a.Digest()] = manifest
	m.tags[name] = a.Digest()
	return a
}

func (m *memory) addImage(name string) upstream.Artifact {
	return m.add(name, upstream.Image{Seed: name}.Build())
}

// addChart adds version 1.0.0 of a chart, which depends on that version of others.
func (m *memory) addChart(name string, dependencies ...string) upstream.Artifact {
	chart := m.add(name+":1.0.0", upstream.ChartArtifact(upstream.Chart{Name: name, Version: "1.0.0"}.Archive(), nil))
	record := &store.ChartRecord{}
	for _, dependency := range dependencies {
		record.Dependencies = append(record.Dependencies, store.Dependency{Name: dependency, Version: "1.0.0", Stored: dependency})
	}
	m.records[chart.Digest()] = store.Record{Chart: record}
	return chart
}

func (m *memory) sign(subject upstream.Artifact) upstream.Artifact {
	signature := m.add("", upstream.Referrer(subject, "application/example.signature", subject.Digest().String()))
	m.referrers[subject.Digest()] = append(m.referrers[subject.Digest()], Found{Digest: signature.Digest()})
	return signature
}

func (m *memory) Resolve(_ context.Context, e *Edge) (Found, error) {
	if e.Digest != "" {
		return Found{Repository: m, Digest: e.Digest}, nil
	}
	tag := cmp.Or(e.Version, e.Tag)
	name := e.Repo + ":" + tag
	if m.tags[name] == "" {
		return Found{}, cmp.Or(m.faults[name], store.ErrNotFound)
	}
	return Found{Repository: m, Digest: m.tags[name], Version: e.Version, Tags: []store.Tag{{Name: tag}}}, nil
}

func (m *memory) Manifest(_ context.Context, d digest.Digest) (*store.Manifest, error) {
	if err := m.faults[d.String()]; err != nil || m.manifests[d] == nil {
		return nil, cmp.Or(err, store.ErrNotFound)
	}
	return m.manifests[d], nil
}

func (m *memory) Record(_ context.Context, d digest.Digest) (store.Record, error) {
	return m.records[d], nil
}

func (m *memory) Blob(_ context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	content, ok := m.blobs[blob.Digest]
	if err := m.faults[blob.Digest.String()]; err != nil || !ok {
		return nil, 0, cmp.Or(err, store.ErrNotFound)
	}
	return io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
}

func (m *memory) Referrers(_ context.Context, subject digest.Digest) ([]Found, error) {
	return m.referrers[subject], m.faults["referrers"]
}

func (m *memory) walk(filter Filter, roots ...*Root) *Graph {
	g, err := Walk(m.t.Context(), m, roots, filter)
	must(m.t, err)
	return g
}

// missing walks from a root and checks every blob, as a verification does.
func (m *memory) missing(filter Filter, root *Root) []Gap {
	gaps, err := m.walk(filter, root).Missing(m.t.Context(), func(ctx context.Context, _ *Node, blob *Blob) (int64, error) {
		_, size, err := m.Blob(ctx, blob.Descriptor)
		return size, err
	})
	must(m.t, err)
	return gaps
}

// copy walks from roots and copies what they lead to, as a sync does.
func (m *memory) copy(filter Filter, roots ...*Root) *journal {
	target := &journal{}
	must(m.t, Copy(m.t.Context(), m.walk(filter, roots...), target))
	return target
}

// journal is a target that notes what it is sent, in order.
type journal struct {
	refused string // the repository in which no commit succeeds

	mu        sync.Mutex
	blobs     []digest.Digest
	commits   []store.Ref
	lateBlobs int // those that came after a commit
}

func (j *journal) PutBlob(ctx context.Context, n *Node, blob ocispec.Descriptor) error {
	if _, _, err := n.Source.Blob(ctx, blob); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.blobs = append(j.blobs, blob.Digest)
	j.lateBlobs += min(len(j.commits), 1)
	return nil
}

func (j *journal) Commit(_ context.Context, n *Node) error {
	if n.Repo == j.refused {
		return store.ErrFull
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.commits = append(j.commits, n.Ref)
	return nil
}

// repos returns the repository of each commit, sorted.
func (j *journal) repos() (repos []string) {
	for _, ref := range j.commits {
		repos = append(repos, ref.Repo)
	}
	slices.Sort(repos)
	return repos
}

func (j *journal) position(a upstream.Artifact) int {
	return slices.IndexFunc(j.commits, func(ref store.Ref) bool { return ref.Digest == a.Digest() })
}

func imageRoot(name string) *Root {
	repo, tag, _ := strings.Cut(name, ":")
	return &Root{Edge: Edge{Repo: repo, Tag: tag}, Subject: "image " + name}
}

func chartRoot(name string, images ...store.NeededImage) *Root {
	return &Root{Edge: Edge{Repo: name, Version: "1.0.0"}, Subject: "chart " + name + " 1.0.0", Needs: store.Needs{Images: images}}
}

func pod(image string) store.NeededImage {
	return store.NeededImage{Image: image, Kind: "pod", From: "values.yaml"}
}

// verdicts returns the severity of each gap as a word, with its kind if it has one.
func verdicts(gaps []Gap) (words []string) {
	for _, gap := range gaps {
		severity := map[Severity]string{Excused: "excused", Warning: "warning", Failure: "failure"}[gap.Severity]
		words = append(words, strings.TrimSpace(fmt.Sprint(severity, " ", gap.Problem().Kind)))
	}
	return words
}

func expectVerdicts(t *testing.T, gaps []Gap, want ...string) {
	t.Helper()
	expectEqual(t, "the gaps", verdicts(gaps), want)
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectFailure(t *testing.T, root *Root, want string) {
	t.Helper()
	if err := root.Failure(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the failure is %v, want it to say %q", err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
