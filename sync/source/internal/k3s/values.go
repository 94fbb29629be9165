package k3s

import (
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// valuesSpec is what a HelmChart and a HelmChartConfig both have, in the order of its merging.
type valuesSpec struct {
	ValuesContent string         `json:"valuesContent"`
	Values        map[string]any `json:"values"`
	ValuesSecrets []secretRef    `json:"valuesSecrets"`
}

type secretRef struct {
	Name string   `json:"name"`
	Keys []string `json:"keys"`
}

// values merges the chart's own, then those of the HelmChartConfig with its name, and last set.
func (c chartSpec) values(s *site.Scope, o *site.Object) (values site.Values, err error) {
	config, err := s.FindOptional(site.Ref{
		Type:      site.Type{Group: group, Kind: "HelmChartConfig"},
		Namespace: o.Namespace,
		Name:      o.Name,
	})
	if err != nil {
		return values, err
	}
	if err := c.mergeInto(&values, s, o); err != nil {
		return values, err
	}
	if config != nil {
		if err := mergeConfig(&values, s, config); err != nil {
			return values, problem.New("", "its HelmChartConfig: %w", err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Set)) {
		if err := set(&values, key, c.Set[key]); err != nil {
			return values, err
		}
	}
	return values, nil
}

func mergeConfig(values *site.Values, s *site.Scope, config *site.Object) error {
	var spec valuesSpec
	if err := config.DecodeSpec(&spec); err != nil {
		return err
	}
	return spec.mergeInto(values, s, config)
}

func (v valuesSpec) mergeInto(values *site.Values, s *site.Scope, o *site.Object) error {
	if site.IsWhollyUnknown(v.ValuesContent) {
		s.WarnUnseen(o.Origin, site.DataRef{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
	} else if err := values.MergeYAML("its valuesContent", []byte(v.ValuesContent)); err != nil {
		return err
	}
	values.Merge(v.Values)
	for _, secret := range v.ValuesSecrets {
		if err := secret.mergeInto(values, s, o); err != nil {
			return err
		}
	}
	return nil
}

func (r secretRef) mergeInto(values *site.Values, s *site.Scope, o *site.Object) error {
	ref := site.DataRef{Kind: site.Secret.Kind, Namespace: o.Namespace, Name: r.Name}
	secret, err := s.FindData(o.Origin, ref)
	if err != nil {
		return err
	}
	var data map[string]string
	if secret != nil {
		data = secret.Data()
	}
	for _, key := range r.Keys {
		text, found := data[key]
		if !found || site.IsWhollyUnknown(text) {
			s.WarnUnseen(o.Origin, ref)
		} else if err := values.MergeYAML(key+" of its "+ref.Ref().String(), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// escapeCommas leaves alone those that are escaped already.
var escapeCommas = strings.NewReplacer(`\\`, `\\`, `\,`, `\,`, `,`, `\,`)

// set is --set for a number, a boolean and null, and --set-string with its commas escaped for the rest.
func set(values *site.Values, key string, value any) error {
	text, isText := value.(string)
	if !isText || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text)) {
		return values.Set(key, site.Text(value), false)
	}
	return values.Set(key, escapeCommas.Replace(text), true)
}
