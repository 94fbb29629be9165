package airgap

import (
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// isFile reports whether the item would be served as a plain file.
func (it *importItem) isFile() bool { return slices.ContainsFunc(it.tags(), naming.FileTag) }

// fileURL is only near it where the file's manifest is lacking.
func (it *importItem) fileURL() string {
	if it.file == nil {
		return it.Repo
	}
	return it.file.Name.String()
}

// checkFile refuses a manifest that would put one URL's bytes under another, or other bytes than the config pins.
func (j *importJob) checkFile(it *importItem) error {
	if it.file == nil || !slices.Equal(it.tags(), []string{it.file.Name.Tag()}) {
		return problem.New(problem.Mismatch, "its manifest is not that of the file in whose place it would be served").Fix("export it again")
	}
	entry, _ := j.archives.Config().FileAt(it.file.Name)
	if entry.Digest != "" && entry.Digest != it.file.Digest {
		return problem.New(problem.Mismatch, "it came as %s, but %s pins %s", it.file.Digest, entry.Position, entry.Digest).
			Fix("if the new content is right, put its sum in sha256, and import again")
	}
	return nil
}

func (j *importJob) reportFile(it *importItem, file store.File) {
	if slices.ContainsFunc(it.outcome.Tags, func(tag store.TagOutcome) bool { return tag.Kept != nil }) {
		return
	}
	told := report.FileOf(file)
	told.New = it.outcome.New
	j.File(told, j.opts.File)
}
