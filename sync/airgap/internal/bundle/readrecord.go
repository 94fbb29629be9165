package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// readBundle reads a bundle from its record on. The record is trusted and checked
// before any blob is stored.
func (r Reader) readBundle(ctx context.Context, first entry, next nextEntry) (*Found, error) {
	raw, err := first.bytes(maxRecordSize)
	if err != nil {
		return nil, err
	}
	var signature []byte
	e, err := next()
	if err == nil && e.name == signatureFile {
		signature, err = e.bytes(maxSignatureSize)
		if err == nil {
			e, err = next()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	identity, err := r.identify(raw, signature)
	if err != nil {
		return nil, err
	}
	record, err := parseRecord(raw)
	if err != nil {
		return nil, err
	}
	if err := record.checkIndex(e); err != nil {
		return nil, err
	}
	blobs := newBlobPutter(ctx, r)
	err = record.readBlobs(next, blobs.put)
	return &Found{Record: record, Identity: identity}, cmp.Or(blobs.wait(), err)
}

func parseRecord(raw []byte) (*Record, error) {
	var record Record
	err := decodeJSON(recordFile, raw, &record)
	switch {
	case record.Format > format: // whose fields may well have other types
		return nil, fmt.Errorf("it has format %d, and this Atoll reads up to %d; upgrade Atoll", record.Format, format)
	case err != nil:
		return nil, err
	case record.Format < 1:
		return nil, damagedf("its record has no format version")
	}
	if err := record.checkNames(); err != nil {
		return nil, damagedf("its record has %v", err)
	}
	return &record, nil
}

// checkNames makes sure that nothing in the record can lead outside its repository.
func (r *Record) checkNames() error {
	for _, m := range r.Manifests {
		if err := m.checkNames(); err != nil {
			return err
		}
	}
	for _, a := range r.Assumes {
		m := Manifest{Repo: a.Repo, Digest: a.Digest}
		if a.Tag != "" {
			m.Tags = []Tag{{Name: a.Tag}}
		}
		if err := m.checkNames(); err != nil {
			return err
		}
	}
	for _, blob := range append([]Blob{{Digest: r.Index}}, r.Blobs...) {
		if blob.Digest.Validate() != nil {
			return fmt.Errorf("the invalid digest %.80q", blob.Digest)
		}
	}
	return nil
}

func (m Manifest) checkNames() error {
	if slices.Contains(m.Warnings, nil) || m.Needs != nil && slices.Contains(m.Needs.Warnings, nil) {
		return fmt.Errorf("an empty warning for %.80q", m.Repo)
	}
	repos := []string{m.Repo}
	if m.Chart != nil {
		from, err := naming.ParseChartRepo(m.Chart.Repository)
		if m.Chart.Repository != "" && (err != nil || !strings.HasPrefix(m.Repo, from.Name()+"/")) {
			return fmt.Errorf("a chart under %.80q that is not from there", m.Repo)
		}
		if slices.Contains(m.Chart.Warnings, nil) {
			return fmt.Errorf("an empty warning for %.80q", m.Repo)
		}
		for _, dependency := range m.Chart.Dependencies {
			repos = append(repos, dependency.Stored)
		}
	}
	for _, repo := range repos {
		if !naming.Valid(repo) || naming.Reserved(repo) {
			return fmt.Errorf("the forbidden name %.80q", repo)
		}
	}
	for _, tag := range m.Tags {
		if !naming.ValidTag(tag.Name) {
			return fmt.Errorf("the invalid tag %.80q", tag.Name)
		}
	}
	if m.Digest.Validate() != nil {
		return fmt.Errorf("the invalid digest %.80q", m.Digest)
	}
	return nil
}

// checkIndex only verifies index.json, which is there for other tools.
func (r *Record) checkIndex(e entry) error {
	if e.name != ocispec.ImageIndexFile || e.size > maxRecordSize {
		return damagedf("no %s follows its record", ocispec.ImageIndexFile)
	}
	got, err := r.Index.Algorithm().FromReader(e)
	if err == nil && got != r.Index {
		return damagedf("its %s does not match its record", ocispec.ImageIndexFile)
	}
	return err
}

func (r *Record) readBlobs(next nextEntry, put func(digest.Digest, entry) error) error {
	awaited := make(map[string]Blob, len(r.Blobs))
	for _, blob := range r.Blobs {
		awaited[blobPath(blob.Digest)] = blob
	}
	for {
		e, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		blob, listed := awaited[e.name]
		switch {
		case !listed:
			return damagedf("it holds %.100q, which its record does not call for", e.name)
		case e.size != blob.Size:
			return damagedf("its blob %s has %d bytes where its record says %d", blob.Digest, e.size, blob.Size)
		}
		if err := put(blob.Digest, e); err != nil {
			return err
		}
		delete(awaited, e.name)
	}
	if len(awaited) > 0 {
		return damagedf("it lacks %d of the blobs in its record, such as %s", len(awaited), slices.Min(slices.Collect(maps.Keys(awaited))))
	}
	return nil
}
