package k0rdent

import (
	"bytes"
	"cmp"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	// defaultRepository is the HelmRepository that KCM makes in each namespace with a template.
	defaultRepository = "kcm-templates"
	// defaultURL is the default of its flag --templates-repo-url, and of its chart's controller.templatesRepoURL.
	defaultURL = "oci://ghcr.io/k0rdent/kcm/charts"
	urlKey     = "templatesRepoURL"
)

// defaultRepositoryURL returns it as the sources show it, or else the default with a warning for user.
func defaultRepositoryURL(s *site.Scope, user *site.Object) (string, error) {
	repository, err := s.FindOptional(flux.SourceRef{Kind: flux.HelmRepository, Name: defaultRepository}.Ref())
	if err != nil {
		return "", err
	}
	if repository != nil {
		return repository.String("spec", "url"), nil
	}
	managements, err := s.List(managementType)
	if err != nil {
		return "", err
	}
	if url := cmp.Or(urlInManagements(managements), urlInValues(s.Releases())); url != "" {
		return url, nil
	}
	s.WarnShared(user.Origin, problem.New("", "no source shows the URL of k0rdent's HelmRepository %s, so its default %s is taken", defaultRepository, defaultURL).
		Fix("add that HelmRepository to sources"))
	return defaultURL, nil
}

func urlInManagements(managements []*site.Object) (url string) {
	for _, o := range managements {
		url = cmp.Or(url, o.String("spec", "core", "kcm", "config", "controller", urlKey))
	}
	return url
}

// urlInValues looks in those of KCM's own chart.
func urlInValues(releases []*site.Release) (url string) {
	for _, release := range releases {
		for _, document := range release.Rendering.Values {
			var values site.Object
			if bytes.Contains(document, []byte(urlKey)) && site.Unmarshal(document, &values.Fields) == nil {
				url = cmp.Or(values.String("controller", urlKey), url)
			}
		}
	}
	return url
}
