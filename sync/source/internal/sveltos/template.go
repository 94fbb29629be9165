package sveltos

import (
	"regexp"
	"strings"
	"text/template"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// actionLine has nothing but actions.
	actionLine = regexp.MustCompile(`(?m)^[ \t]*(\x00[ \t]*)+$`)
	// clusterPath is a way into the cluster's objects, with the keys that index may add to it.
	clusterPath = regexp.MustCompile(`(index\s+\$?)?((?:\.(?:Cluster|KubeadmControlPlane|InfrastructureProvider|MgmtResources)\b)(?:\.\w+)*)((?:\s+"[^"]*")*)`)
	quoted      = regexp.MustCompile(`"([^"]*)"`)
	// choice matches what makes the output depend on a value that does not show in it.
	choice = regexp.MustCompile(`\{\{-?\s*(if|else if|with|range)\b|\b(dig|ternary|hasKey)\s`)
)

func hasActions(text string) bool { return strings.Contains(text, "{{") }

// instantiate runs a template as Sveltos would for a cluster of which nothing is known but the source's vars.
func (p *Profile) instantiate(text string) string {
	if !hasActions(text) {
		return text
	}
	p.cluster.guessed = false
	output, err := p.overCluster.Execute(text, p.cluster.objects(text))
	if err != nil {
		p.warn(problem.New("", "without the cluster %s, so only its plain text is read", problem.Of(err).Text).
			Fix("if it changes an image, list that under images"))
		return p.withoutActions(text)
	}
	if p.cluster.guessed && choice.MatchString(text) {
		p.warn(problem.New("", "one of its templates chooses by the cluster, and is read for one with no labels or annotations of note").
			Fix("if another choice changes an image, list that under images"))
	}
	return p.fillMissing(output)
}

func (p *Profile) unknown(name string) string { return p.scope.Fill(site.Unknown(name)) }

func (p *Profile) fillMissing(output string) string {
	return strings.ReplaceAll(output, "<no value>", site.Unknown("cluster value"))
}

// withoutActions drops the lines that have only actions, and puts a placeholder for each other action.
func (p *Profile) withoutActions(text string) string {
	text = action.ReplaceAllString(text, "\x00")
	if strings.Contains(strings.TrimSpace(text), "\n") {
		text = actionLine.ReplaceAllString(text, "")
	}
	return strings.ReplaceAll(text, "\x00", p.unknown("cluster value"))
}

// cluster stands in for a managed one while a template runs.
type cluster struct {
	profile *Profile
	// guessed is set once the template has been given something that is not known.
	guessed bool
}

func (c *cluster) functions() template.FuncMap {
	return template.FuncMap{"getResource": c.getResource, "getField": c.getField}
}

func (c *cluster) unknown(name string) string {
	value := c.profile.unknown(name)
	c.guessed = c.guessed || site.IsUnknown(value)
	return value
}

func emptyObject() map[string]any {
	metadata := map[string]any{"labels": map[string]any{}, "annotations": map[string]any{}}
	return map[string]any{"metadata": metadata, "spec": map[string]any{}, "status": map[string]any{}, "data": map[string]any{}}
}

// objects returns the data for a template, with a placeholder at each path that it spells out.
func (c *cluster) objects(text string) map[string]any {
	resources := map[string]any{}
	for _, ref := range c.profile.spec.TemplateResourceRefs {
		resources[ref.Identifier] = c.profile.resource(ref.Identifier)
	}
	data := map[string]any{
		"Cluster":                emptyObject(),
		"KubeadmControlPlane":    emptyObject(),
		"InfrastructureProvider": emptyObject(),
		"MgmtResources":          resources,
	}
	for _, match := range clusterPath.FindAllStringSubmatch(text, -1) {
		keys := strings.Split(match[2], ".")[1:]
		if match[1] != "" {
			for _, key := range quoted.FindAllStringSubmatch(match[3], -1) {
				keys = append(keys, key[1])
			}
		}
		c.fill(data, keys)
	}
	return data
}

// fill makes the path of keys lead to a value. Its placeholder is named for the first key and the last.
func (c *cluster) fill(fields map[string]any, keys []string) {
	last := keys[len(keys)-1]
	for _, key := range keys[:len(keys)-1] {
		inner, ok := fields[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			fields[key] = inner
		}
		fields = inner
	}
	switch fields[last].(type) {
	case nil:
		fields[last] = c.unknown(keys[0] + " " + last)
	case map[string]any:
		c.guessed = true
	}
}

func (c *cluster) getResource(identifier string) map[string]any {
	c.guessed = c.guessed || c.profile.resources[identifier] == nil
	return c.profile.resource(identifier)
}

func (c *cluster) getField(identifier, path string) any {
	keys := strings.Split(path, ".")
	if value := site.Get(c.profile.resource(identifier), keys...); value != nil {
		return value
	}
	return c.unknown(identifier + " " + keys[len(keys)-1])
}

// resourceRef names an object of the management cluster that templates may read.
type resourceRef struct {
	Identifier string `json:"identifier"`
	Resource   struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Namespace  string `json:"namespace"`
		Name       string `json:"name"`
	} `json:"resource"`
}

func (p *Profile) findResources() error {
	for _, ref := range p.spec.TemplateResourceRefs {
		r := ref.Resource
		t := (&site.Object{APIVersion: r.APIVersion, Kind: r.Kind}).Type()
		o, err := p.scope.FindOptional(site.Ref{Type: t, Namespace: p.namespace(r.Namespace), Name: p.instantiate(r.Name)})
		if err != nil {
			return err
		}
		p.resources[ref.Identifier] = o
	}
	return nil
}

// resource returns a copy, since a template may change it.
func (p *Profile) resource(identifier string) map[string]any {
	if o := p.resources[identifier]; o != nil {
		return site.Clone(o.Fields)
	}
	return emptyObject()
}
