package airgap

import (
	"slices"

	"github.com/atoll/atoll/config/problem"
)

// checkFile refuses a manifest that would put one URL's bytes under another, or other bytes than the config pins.
func (j *importJob) checkFile(it *importItem) error {
	if it.file == nil || !slices.Equal(it.tags(), []string{it.file.Name.Tag()}) {
		return problem.New(problem.Mismatch, "its manifest is not that of the file in whose place it would be served").
			Fix("export it again")
	}
	entry, _ := j.archives.Config().FileAt(it.file.Name)
	if entry.Digest != "" && entry.Digest != it.file.Digest {
		return problem.New(problem.Mismatch, "it came as %s, but %s pins %s", it.file.Digest, entry.Position, entry.Digest).
			Fix("if the new content is right, put its sum in sha256, and import again")
	}
	return nil
}
