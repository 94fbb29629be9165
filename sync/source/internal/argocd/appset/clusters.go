package appset

import (
	"slices"

	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	inClusterServer = "https://kubernetes.default.svc"
)

type clusterGenerator struct {
	Selector selector          `json:"selector"`
	Values   map[string]string `json:"values"`
	FlatList bool              `json:"flatList"`
}

// cluster is what a generator tells of one. The login in its Secret is never read.
type cluster struct {
	name, server, project string
	labels, annotations   map[string]string
	assumption            *assumption
}

func (c cluster) params() map[string]any {
	metadata := map[string]any{}
	if len(c.labels) > 0 {
		metadata["labels"] = c.labels
	}
	if len(c.annotations) > 0 {
		metadata["annotations"] = c.annotations
	}
	return map[string]any{
		"name":           c.name,
		"nameNormalized": normalize(c.name),
		"server":         c.server,
		"project":        c.project,
		"metadata":       metadata,
	}
}

// knownClusters is what the sources say of clusters.
type knownClusters struct {
	// registered are those that have a Secret. If there are none, vars describe one.
	registered []cluster
	described  description
}

func (s *set) clusterRows(g *clusterGenerator, at place) (rows []row, err error) {
	clusters, err := s.clustersMatching(g.Selector)
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 && s.clusters.described.hasLabels && !at.overrides {
		s.unmatched = true
	}
	for _, c := range clusters {
		params := s.inSyntax(c.params())
		if err := s.addValues(params, g.Values, at.outer); err != nil {
			return nil, err
		}
		rows, err = s.appendRow(rows, row{params: params, assumption: c.assumption})
		if err != nil {
			return nil, err
		}
	}
	if !g.FlatList {
		return rows, nil
	}
	all := []any{}
	for _, r := range rows {
		all = append(all, r.params)
	}
	return []row{{params: s.inSyntax(map[string]any{"clusters": all})}}, nil
}

func (s *set) clustersMatching(wanted selector) ([]cluster, error) {
	if err := wanted.check(); err != nil {
		return nil, err
	}
	if err := s.findClusters(); err != nil {
		return nil, err
	}
	if len(s.clusters.registered) == 0 {
		return s.describedMatching(wanted)
	}
	if err := s.budget.Spend(len(s.clusters.registered) * len(wanted.requirements())); err != nil {
		return nil, err
	}
	matching := slices.DeleteFunc(slices.Clone(s.clusters.registered), func(c cluster) bool { return !wanted.mayMatch(c.labels) })
	// Argo CD's own cluster needs no Secret, and then has no labels to be selected by.
	hasOwn := slices.ContainsFunc(matching, func(c cluster) bool { return c.server == inClusterServer })
	if len(wanted.requirements()) == 0 && !hasOwn {
		matching = append(matching, cluster{name: "in-cluster", server: inClusterServer})
	}
	return matching, nil
}

func (s *set) findClusters() error {
	if s.clusters != nil {
		return nil
	}
	secrets, err := s.scope.List(site.Secret)
	if err != nil {
		return err
	}
	var found knownClusters
	for _, secret := range secrets {
		if secret.String("metadata", "labels", secretTypeLabel) == "cluster" {
			found.registered = append(found.registered, s.clusterOf(secret))
		}
	}
	if len(found.registered) == 0 {
		found.described, err = s.describe()
		if err != nil {
			return err
		}
	}
	s.clusters = &found
	return nil
}

func (s *set) clusterOf(secret *site.Object) cluster {
	data := secret.Data()
	field := func(key string) string {
		if site.IsUnknown(data[key]) { // the Secret's name keeps encrypted clusters apart
			return s.variable(secret.Name + "." + key)
		}
		return data[key]
	}
	return cluster{
		name:        field("name"),
		server:      field("server"),
		project:     field("project"),
		labels:      textsOf(secret.Get("metadata", "labels")),
		annotations: textsOf(secret.Get("metadata", "annotations")),
	}
}

func textsOf(value any) map[string]string {
	fields, _ := value.(map[string]any)
	return flatten(fields)
}

// variable returns a parameter from vars, where it may also be spelled as messages spell it, or else a placeholder.
func (s *set) variable(name string) string {
	if value, ok := s.scope.Vars()[name]; ok {
		return value
	}
	return s.scope.Fill(site.Unknown(name))
}
