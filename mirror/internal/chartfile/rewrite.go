package chartfile

import (
	"bytes"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

// rewrite returns the changes to the archive or folder that holds the chart.
func (t *tree) rewrite(to Rule) ([]change, error) {
	changes, err := t.rewriteManifests(to)
	if err != nil {
		return nil, err
	}
	for _, sub := range t.subcharts {
		inner, err := sub.rewrite(to)
		if err != nil {
			return nil, err
		}
		if sub.packed != nil && len(inner) > 0 {
			archive, err := replaceFiles(sub.archive, inner)
			if err != nil {
				return nil, sub.inSubchart(err)
			}
			inner = []change{{sub.packed, archive}}
		}
		changes = append(changes, inner...)
	}
	return changes, nil
}

func (t *tree) rewriteManifests(to Rule) ([]change, error) {
	edited := slices.Clone(t.manifests)
	for i, m := range edited {
		var err error
		edited[i].data, err = m.withRepositories(to)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.path, err)
		}
	}
	if len(changesIn(edited)) == 0 {
		return nil, nil
	}
	after, err := loadMetadata(edited)
	if err != nil {
		return nil, t.inSubchart(err)
	}
	for i, m := range edited {
		if !isLock(m.name) {
			continue
		}
		edited[i].data, err = m.withDigest(t.metadata, after)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.path, err)
		}
	}
	return changesIn(edited), nil
}

func changesIn(manifests []manifest) []change {
	var changes []change
	for _, m := range manifests {
		if !bytes.Equal(m.data, m.file.data) {
			changes = append(changes, change{m.file, m.data})
		}
	}
	return changes
}

// withRepositories returns the manifest with its repositories passed through to.
func (m manifest) withRepositories(to Rule) ([]byte, error) {
	if isLock(m.name) {
		return edit(m.data, func(lock *chart.Lock) []assignment { return redirect(lock.Dependencies, to) })
	}
	return edit(m.data, func(metadata *chart.Metadata) []assignment { return redirect(metadata.Dependencies, to) })
}

// redirect changes the repositories in a list, and returns what it changed.
func redirect(dependencies []*chart.Dependency, to Rule) []assignment {
	var assignments []assignment
	for i, d := range dependencies {
		from := repositoryOf(d)
		if from == "" {
			continue
		}
		if target := to(d.Name, from); target != from {
			d.Repository = target
			assignments = append(assignments, assignment{repositoryField(i), target})
		}
	}
	return assignments
}

// withDigest returns an edited lock with the digest that goes with the edited
// metadata, unless the lock was stale to begin with.
func (m manifest) withDigest(before, after *chart.Metadata) ([]byte, error) {
	old, err := parseLock(m.file.data)
	if err != nil || old == nil || isStale(before, old) {
		return m.data, err
	}
	// An alias that was left alone still stands for the URL in the old lock.
	declared := resolveAliases(after.Dependencies, old.Dependencies)
	return edit(m.data, func(lock *chart.Lock) []assignment {
		lock.Digest = lockDigest(declared, lock.Dependencies)
		return []assignment{{digestField, lock.Digest}}
	})
}

// staleLocks lists the paths of the stale locks at any depth.
func (t *tree) staleLocks() []string {
	var paths []string
	for _, c := range t.all() {
		for _, m := range c.manifests {
			if !isLock(m.name) {
				continue
			}
			if lock, err := parseLock(m.data); err == nil && lock != nil && isStale(c.metadata, lock) {
				paths = append(paths, m.path)
			}
		}
	}
	return paths
}
