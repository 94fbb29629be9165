package rewrite_test

import (
	"encoding/base64"
	"fmt"
	"testing"
)

// argo returns a document of five lines, whose spec is on the last.
func argo(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func argoSecret(role, fields string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {labels: {argocd.argoproj.io/secret-type: %s}}\n%s\n", role, fields)
}

func TestArgoCDsSourcesKeepTheirKindAndGitStays(t *testing.T) {
	expect(t, overHTTPS, files{"apps.yaml": argo("Application", "a", "source: {repoURL: https://«→atoll/»charts.example/Stable, chart: web}") +
		argo("Application", "b", `sources: [{repoURL: «→atoll/»ghcr.io/org, chart: db}, {repoURL: https://git.corp/site, ref: values},
  {repoURL: oci://«→atoll/»ghcr.io/org/manifests, path: .}, {repoURL: https://git.corp/site, path: apps},
  {repoURL: oci://«→atoll/original/»ghcr.io/org/db, path: ., targetRevision: "sha256:00"}]`),
		"kustomization.yaml": `patches:
  - {target: {kind: Application, name: a}, patch: "[{op: replace, path: /spec/source/repoURL, value: https://«→atoll/»prod.example}]"}
  - {target: {kind: Application, name: b}, patch: "[{op: replace, path: /spec/sources/1/repoURL, value: https://git.corp/other}]"}`,
		"releases.yaml":   argo("Application", "c", "source: {repoURL: https://«→atoll/»github.com/org/web/releases/download/v1, chart: web}"),
		"apps/Chart.yaml": "{apiVersion: v2, name: apps, version: 1.0.0}",
		"apps/templates/apps.yaml": `{{- range .Values.names }}
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ . }}-ü
  {{- include "labels" $ | nindent 2 }}
spec:
  sources:
    - {chart: web, repoURL: https://«→atoll/»charts.example}
    - {chart: web, repoURL: {{ $.Values.repo }}}
    - {path: web, repoURL: {{ $.Values.git }}}
{{- end }}`,
	}, "apps/templates/apps.yaml:10: this URL has a variable", "kustomization.yaml:3: nothing here says whether")
}

func TestAnApplicationSetsURLsChangeWhereTheyAreWritten(t *testing.T) {
	expect(t, overHTTPS, files{"sets.yaml": argo("ApplicationSet", "list", `template: {spec: {source: {repoURL: "{{ .repo }}", chart: "{{ .chart }}", path: "{{ .path }}", targetRevision: "{{ .v }}"}}},
  generators: [{matrix: {generators: [{git: {repoURL: https://git.corp/site}}, {list: {elements: [
    {repo: https://«→atoll/»charts.example, chart: web, home: https://charts.example},
    {repo: oci://«→atoll/original/»ghcr.io/org/db, chart: db, v: "sha256:00"},
    {repo: https://git.corp/site, path: apps}]}}]}}]`) +
		argo("ApplicationSet", "values", `template: {spec: {source: {repoURL: "{{values.repo}}", chart: web}}},
  generators: [{clusters: {values: {repo: «→atoll/»public.ecr.aws}}}, {list: {template: {spec: {source: {repoURL: https://«→atoll/»other.example}}}}}]`) +
		argo("ApplicationSet", "cluster", `template: {spec: {source: {repoURL: "{{metadata.annotations.repo}}", chart: web}}}, generators: [{clusters: {}}]`),
	}, "sets.yaml:20: this URL has a variable")
}

func TestArgoCDsSecretsAndProjectsGoOnMatchingItsApplications(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	expect(t, overHTTPS, files{
		"apps.yaml": argo("Application", "a", `sources: [{repoURL: https://«→atoll/»corp.example/charts, chart: web}, {repoURL: https://corp.example/site, path: .},
  {repoURL: oci://«→atoll/original/»ghcr.io/org/db, targetRevision: "sha256:00"}, {repoURL: oci://«→atoll/original/»ghcr.io/org/web},
  {repoURL: oci://«→atoll/»ghcr.io/other/web}]`),
		"project.yaml": argo("AppProject", "p", `sourceRepos: ["*", https://corp.example/site, git@git.corp:org/*, "https://github.com/org/*",
  https://«→atoll/»corp.example/charts, "oci://«→atoll/original/»ghcr.io/org/*", «→atoll/»quay.io/org,
  "https://corp.example/*",
  "!https://corp.example/charts",
  https://unknown.example/x]`),
		"secrets.yaml": argoSecret("repository", "stringData: {type: helm, url: https://«→atoll/»corp.example/charts, password: hush}") +
			argoSecret("repository", "stringData: {url: https://corp.example/site}") +
			argoSecret("repo-creds", "stringData: {type: oci, url: oci://«→atoll/original/»ghcr.io/org}") +
			argoSecret("repository", fmt.Sprintf("data: {type: %s, url: «%s→%s»}", encode("helm"), encode("quay.io/org"), encode("atoll/quay.io/org"))) +
			argoSecret("cluster", "stringData: {type: helm, url: https://charts.example}"),
		"secret.sops.yaml": argoSecret("repository", `stringData: {type: "ENC[AES256_GCM,data:hush]", url: "ENC[AES256_GCM,data:hush]"}`),
	},
		"project.yaml:7: this pattern cannot be pointed at Atoll alone",
		"project.yaml:8: this denial stays",
		"project.yaml:9: nothing here says whether",
		"secret.sops.yaml:5: SOPS has encrypted this repository",
		"secrets.yaml:5: what it has for the upstream (password)")
}

func TestArgoCDNeedsASecretForARegistryOnPlainHTTP(t *testing.T) {
	expect(t, overHTTP, files{"a.yaml": argo("Application", "a", "source: {repoURL: «→atoll:5000/»ghcr.io/org, chart: db}") +
		argo("Application", "b", "source: {repoURL: «→atoll:5000/»quay.io/org, chart: db}") +
		argoSecret("repo-creds", `stringData: {type: helm, url: atoll:5000/quay.io, insecureOCIForceHttp: "true"}`),
	}, "a.yaml:5: Argo CD asks a registry over HTTPS")
}

func TestAPinInAListCountsForAnApplicationSetsOwnURL(t *testing.T) {
	expect(t, overHTTPS, files{"set.yaml": argo("ApplicationSet", "pinned", `generators: [{list: {elements: [{v: 1.0.0}, {v: "sha256:00"}]}}],
  template: {spec: {source: {repoURL: oci://«→atoll/original/»ghcr.io/org/db, path: ., targetRevision: "{{ .v }}"}}}`)})
}

func TestASlashAtTheEndStaysSoThatAProjectGoesOnPermittingItsSource(t *testing.T) {
	expect(t, overHTTPS, files{"apps.yaml": argo("Application", "a", "source: {repoURL: https://«→atoll/»charts.example/, chart: web}") +
		argo("AppProject", "p", `sourceRepos: ["https://«→atoll/»charts.example/*"]`)})
}
