package appset

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// Most clusters are registered outside Git. Then vars describe one, and the selectors say what vars do not.

const (
	labelPrefix      = "metadata.labels."
	annotationPrefix = "metadata.annotations."
)

// description is the cluster of vars.
type description struct {
	cluster
	// hasLabels means that vars give its labels, so that it has no others.
	hasLabels bool
	// unknownLabels has a placeholder for each other label that the set mentions.
	unknownLabels map[string]string
}

// mention matches labels.KEY, and index's forms labels "KEY" and "labels" "KEY", in JSON.
var mention = regexp.MustCompile(`\b(labels|annotations)(?:\.([\w./-]+)|(?:\\")? +(?:\\"|` + "`" + `)([\w./-]+))`)

func (s *set) describe() (d description, err error) {
	d.cluster = cluster{
		name:        s.variable("name"),
		server:      s.variable("server"),
		project:     s.variable("project"),
		labels:      s.varsUnder(labelPrefix),
		annotations: s.varsUnder(annotationPrefix),
	}
	d.unknownLabels = map[string]string{}
	for _, match := range mention.FindAllStringSubmatch(site.Text(s.object.Get("spec")), -1) {
		key := match[2] + match[3]
		if match[1] == "labels" {
			d.unknownLabels[key] = s.variable(labelPrefix + key)
		} else if _, given := d.annotations[key]; !given {
			d.annotations[key] = s.variable(annotationPrefix + key)
		}
	}
	d.hasLabels, err = s.varsGiveLabels()
	d.labels[secretTypeLabel] = "cluster"
	return d, err
}

// varsUnder returns the vars that have a prefix, without it, over those that are bare keys.
func (s *set) varsUnder(prefix string) map[string]string {
	found := map[string]string{}
	for name, value := range s.scope.Vars() {
		if !strings.HasPrefix(name, "metadata.") && !slices.Contains([]string{"name", "server", "project"}, name) {
			found[name] = value
		}
	}
	for name, value := range s.scope.Vars() {
		if key, ok := strings.CutPrefix(name, prefix); ok {
			found[key] = value
		}
	}
	return found
}

// varsGiveLabels reports whether some set selects clusters by a label that vars give.
// Vars that are there for another purpose must not make each selector match nothing.
func (s *set) varsGiveLabels() (bool, error) {
	labels := s.varsUnder(labelPrefix)
	if len(labels) == 0 {
		return false, nil
	}
	sets, err := s.scope.List(Type)
	return slices.ContainsFunc(sets, func(o *site.Object) bool { return selectsBy(o.Get("spec", "generators"), labels) }), err
}

func selectsBy(generators any, labels map[string]string) bool {
	for g := range leaves(generators) {
		var clusters clusterGenerator
		_ = site.Decode(g["clusters"], &clusters) // its own set reports that
		for _, r := range clusters.Selector.requirements() {
			if _, given := labels[r.Key]; given {
				return true
			}
		}
	}
	return false
}

func (s *set) describedMatching(wanted selector) (clusters []cluster, err error) {
	d := s.clusters.described
	if d.hasLabels {
		if wanted.mayMatch(d.labels) {
			clusters = append(clusters, d.with(nil))
		}
		return clusters, nil
	}
	s.assumed = true
	assumptions, err := s.assume(wanted)
	for _, a := range assumptions {
		clusters = append(clusters, d.with(a))
	}
	return clusters, err
}

// with returns the cluster under an assumption, which may be nil.
func (d description) with(a *assumption) cluster {
	c := d.cluster
	c.assumption = a
	c.labels = maps.Clone(d.unknownLabels)
	maps.Copy(c.labels, d.labels)
	if a != nil {
		maps.Copy(c.labels, a.labels)
	}
	return c
}

func (s *set) warnOfClusters() {
	if s.assumed {
		s.scope.WarnShared(s.object.Origin, problem.New("", "no source has a cluster's Secret or its labels, so a cluster that matches the selectors is assumed").
			Fix("add the Secrets to sources, or give the cluster's name, labels and annotations under the source's vars"))
	}
	if s.unmatched {
		s.scope.WarnShared(s.object.Origin, problem.New("", "the cluster that vars describe does not match a cluster generator's selector, so nothing is stored for that generator").
			Fix("if the cluster is to match, give all its labels under the source's vars"))
	}
}
