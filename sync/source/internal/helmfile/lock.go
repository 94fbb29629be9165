package helmfile

import (
	"cmp"
	"path"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// lock is what helmfile deps writes. It is zero if there is none.
type lock struct {
	Dependencies []struct {
		Name    string `yaml:"name"`
		Version string `yaml:"version"`
	} `yaml:"dependencies"`
}

func (h *helmfile) readLock() (locked lock) {
	if h.dir.Tree == nil {
		return locked
	}
	name := h.FilePath
	if !h.isBuilt && h.at.Path.Tree != nil {
		name = h.at.Path.Base()
	}
	name = yamlName.ReplaceAllString(cmp.Or(name, "helmfile"), "") + ".lock"
	file := h.dir.Resolve(cmp.Or(h.LockFilePath, name))
	if !file.IsFile() {
		return locked
	}
	file.Use()
	text, err := file.Text()
	if err != nil || yaml.Unmarshal(text, &locked) != nil {
		h.fail(site.At(file, 0), problem.New("", "this lock cannot be read").Fix("run helmfile deps"))
	}
	return locked
}

// lockedVersion returns the first in the lock that a chart's version allows. helmfile locks only charts of the form REPOSITORY/NAME.
func (r *release) lockedVersion(chart site.Chart, locked lock) string {
	allowed, err := semver.NewConstraint(cmp.Or(chart.Version, "*"))
	if err != nil || len(locked.Dependencies) == 0 || chart.Repo == "" || isRemote(r.Chart) {
		return chart.Version
	}
	for _, d := range locked.Dependencies {
		version, err := semver.NewVersion(d.Version)
		if err == nil && path.Base(d.Name) == path.Base(chart.Name) && allowed.Check(version) {
			return d.Version
		}
	}
	r.warn(problem.New("", "the lock has no version of its chart %s that fits, so helmfile will refuse it", chart.Name).
		Fix("run helmfile deps"))
	return chart.Version
}
