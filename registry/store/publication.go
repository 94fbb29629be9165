package store

import (
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// Publication is a manifest to serve, with its names and what is known of it.
type Publication struct {
	Repo     string
	Manifest *Manifest
	// Origin may be left out for a manifest that the repository serves already.
	Origin Origin
	Tags   []Tag
	// Part means that it is stored for another manifest, such as its index. With no tag, it then
	// gets no line in the audit log.
	Part bool
	// OwnBlobsOnly keeps the manifest from getting a blob that only other repositories serve. Else
	// whoever can name a blob's digest could read it.
	OwnBlobsOnly bool

	// Version, if set, publishes the manifest as that version of a chart. Clients cache
	// by version, so a stored one stays in its place, unless that is provisional.
	Version string
	// Replaces is a stored chart that gives its place up all the same, if it has the same archive.
	Replaces digest.Digest
	// Chart is added to the chart's record, and Findings replace the record's. Each may be nil.
	Chart    *ChartRecord
	Findings *Findings
	// File, if set, replaces the record's validators, and FileNeeds its needs.
	File      *FileRecord
	FileNeeds *Needs
	// Import, if set, notes the names as imported. Only its Root is read.
	Import *Import

	// justRead means that Manifest came from this repository in the same sync, which verified its bytes then.
	justRead bool
}

// Outcome is what a commit did.
type Outcome struct {
	// Digest is the manifest that is served. It is an earlier one where that keeps its version.
	Digest digest.Digest
	// Archive is set if the version is stored with that other archive, which stays. Kept then
	// says so, unless the publication was only a vendored fallback.
	Archive digest.Digest
	Kept    *problem.Error
	// New means that the manifest or one of its tags was not served so before.
	New  bool
	Tags []TagOutcome
}

func (p Publication) arrival() change {
	return change{repo: p.Repo, to: p.Manifest.Digest, origin: p.Origin}
}

// givenByDigest reports whether someone has pushed or imported the manifest in its own right, with no tag.
func (p Publication) givenByDigest() bool {
	return len(p.Tags) == 0 && !p.Part && (p.Origin == Pushed || p.Import != nil && p.Import.Root)
}

// begin returns the record of a manifest that is new to its repository.
func (p Publication) begin(inherited Record, partial bool) Record {
	record := p.update(inherited, partial)
	record.Partial = partial
	if record.Origin != Pushed || partial || p.Manifest.IsChart() {
		record.Stored = time.Now().UTC()
	}
	return record
}

// update returns a record with what p adds to it.
func (p Publication) update(record Record, partial bool) Record {
	// With no record, only the mirror can say that parts were left out on purpose.
	unrecorded := record.Origin == Pushed && record.Stored.IsZero()
	record.Partial = partial && (record.Partial || unrecorded && p.Origin.Mirrored())
	if p.Origin.strength() > record.Origin.strength() {
		record.Origin = p.Origin
	}
	if p.Findings != nil {
		record.Findings = *p.Findings
	}
	record.File = p.fileRecord(record.File)
	if p.Chart != nil {
		record = record.withChart(*p.Chart)
	}
	return record
}
