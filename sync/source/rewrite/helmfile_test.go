package rewrite_test

import "testing"

func TestAHelmfilesRepositoriesAndChartsChange(t *testing.T) {
	expect(t, overHTTPS, files{
		"repos.yaml": `repositories:
  - {name: stable, url: https://«→atoll/»charts.example/stable}
  - {name: signed, url: https://«→atoll/original/»charts.example/signed}
  - {name: hub, url: «→atoll/original/»ghcr.io/org, oci: true}
  - {name: git, url: "git+https://git.corp/org/charts@deploy"}
templates: {checked: {verify: true}}`,
		"helmfile.yaml": `bases: [repos.yaml]
---
releases:
  - {name: a, chart: stable/web, values: [{url: https://charts.example/stable}]}
  - {name: b, chart: signed/web, verify: true}
  - {name: c, chart: hub/db, version: "1.0.0@sha256:00"}
  - {name: d, chart: "oci://«→atoll/»ghcr.io/org/db:1.0.0+Build"}
  - {name: e, chart: "oci://«→atoll/original/»ghcr.io/org/db@sha256:00"}
  - {name: g, chart: "oci://«→atoll/original/»ghcr.io/org/db", inherit: [{template: checked}]}
  - {name: f, chart: https://«→atoll/»files.example/web-1.0.0.tgz}`,
		"values.yaml": "repositories: [{name: stable, url: https://charts.example/stable}]",
	}, "repos.yaml:5: this is a Git repository")
}

func TestOnlyTheLiteralURLsInATemplateChange(t *testing.T) {
	expect(t, overHTTP, files{"helmfile.yaml.gotmpl": `{{/* https://charts.example,
  größer */}}
helmDefaults: {verify: true}
repositories:
  - name: stable
{{ if eq .Environment.Name "prod" }}
    url: «https://→http://atoll:5000/original/»charts.example
{{ else }}
    url: "«https://→http://atoll:5000/original/»test.example"
{{ end }}
  - name: own
    url: {{ env "URL" | default "https://charts.example" }}
releases:
  - name: {{ .Values.name }}
    chart: stable/web
    values:
      {{ if .Values.a }}
      - a: 1
      {{ else }}
      b: 2
      {{ end }}
  - name: db
    chart: oci://«→atoll:5000/»ghcr.io/org/db:{{ .Values.version }}
    verify: false
`}, "helmfile.yaml.gotmpl:12: this URL has a variable", "helmfile.yaml.gotmpl:23: Helm asks a registry over HTTPS")
}
