package rewrite_test

import (
	"fmt"
	"strings"
	"testing"
)

// source returns a document of five lines, whose spec is on the last.
func source(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func release(name, chartSpec string) string {
	return fmt.Sprintf("---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: %s}\nspec: {chart: {spec: {%s}}}\n", name, chartSpec)
}

func TestFluxsSourcesKeepTheirKind(t *testing.T) {
	expect(t, overHTTPS, files{
		"sources.yaml": source("HelmRepository", "a", `url: "https://«Git.corp:8443→atoll/git.corp_8443»/api/Group%2FProject«/→»"`) +
			source("HelmRepository", "b", "type: oci, url: oci://«registry-1.→atoll/»docker.io/org") +
			source("OCIRepository", "c", "url: 'oci://«→atoll/»ghcr.io/org/manifests'") +
			source("GitRepository", "d", "url: https://git.corp/org/site") +
			source("HelmRepository", "pushed", "type: oci, url: oci://«old.corp:5000→atoll»/charts") +
			source("OCIRepository", "moved", "url: oci://«old.corp:5000→atoll»/original/ghcr.io/org/db"),
		"list.json": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository",
  "spec": {"url": "https://«→atoll/»charts.example"}}]}`,
		"other.yaml": "# fluxcd.io\napiVersion: other.example/v1\nkind: HelmRepository\nspec: {url: https://charts.example}",
	})
}

func TestWhatFluxPinsOrVerifiesGetsTheOriginalBytes(t *testing.T) {
	const pinned, plain = "url: oci://«→atoll/original/»ghcr.io/org/db", "url: oci://«→atoll/»ghcr.io/org/db"
	expect(t, overHTTPS, files{
		"a/sources.yaml": source("OCIRepository", "digest", pinned+", ref: {digest: 'sha256:00'}") +
			source("OCIRepository", "both", pinned+", ref: {tag: '1.0.0@sha256:00'}") +
			source("OCIRepository", "signed", pinned+", verify: {provider: cosign}") +
			source("OCIRepository", "later", "url: oci://atoll/«→original/»ghcr.io/org/db, verify: {}") +
			source("OCIRepository", "pushed", "url: oci://atoll/charts/db, verify: {}") +
			source("OCIRepository", "patched", pinned) + source("OCIRepository", "targeted", pinned) + source("OCIRepository", "tag", plain) +
			source("HelmRepository", "release, namespace: one", pinned) + source("HelmRepository", "release, namespace: two", plain) +
			source("HelmRepository", "chart", pinned) + source("HelmRepository", "overlay", pinned),
		"b/sources.yaml": source("OCIRepository", "digest", plain),
		"b/releases.yaml": release("a, namespace: one", "sourceRef: {name: release}, verify: {}") + release("b", "sourceRef: {name: overlay}") +
			source("HelmChart", "c", "sourceRef: {name: chart}, verify: {}"),
		"c/pin.yaml": source("OCIRepository", "patched", "ref: {digest: 'sha256:00'}") + release("b", "verify: {}"),
		"c/kustomization.yaml": `patches:
  - path: pin.yaml
  - {target: {kind: OCIRepository, name: targ.*}, patch: "[{op: add, path: /spec/verify, value: {}}]"}`,
	})
}

func TestURLsInPatchesChangeAndTheirLayoutStays(t *testing.T) {
	expect(t, overHTTPS, files{
		"base/sources.yaml": source("OCIRepository", "db", "url: oci://«→atoll/original/»ghcr.io/org/db, verify: {}") +
			source("HelmRepository", "web", "url: https://«→atoll/»charts.example") + source("GitRepository", "site", "url: https://git.corp/a"),
		"prod/url.json": `[{"op": "replace", "path": "/spec/url", "value": "https://«→atoll/»prod.example"}]`,
		"prod/kustomization.yaml": `patches:
  - target: {kind: OCIRepository, name: db}
    patch: |+   # kept

      - op: replace   # oci://quay.io/org/db
        path: /spec/url
        value: oci://«→atoll/original/»quay.io/org/db

  - {target: {name: web}, path: url.json}
  - {target: {name: site}, patch: '[{op: replace, path: /spec/url, value: ''https://git.corp/b''}]'}
  - patch: "kind: HelmRepository\nmetadata: {name: web}\nspec:\n  url: \"https://«→atoll/»other.example\"\n"`,
		"clusters/apps.yaml": `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
spec:
  patches:
    - target: {kind: Kustomization}
      patch: |
        spec:
          patches:
            - target: {kind: HelmRepository}
              patch: |
                spec: {url: "https://«→atoll/»inner.example"}
            - target: {kind: HelmRepository}
              patch: |
                spec: {url: "https://${HOST}"}`,
	}, "clusters/apps.yaml:14: this URL has a variable")
}

func TestWhatFluxNeedsBesidesTheURLIsToldOf(t *testing.T) {
	const url = "url: oci://«→atoll:5000/»ghcr.io/org/db"
	expect(t, overHTTP, files{
		"a.yaml": source("OCIRepository", "a", url) + source("OCIRepository", "patched", url) +
			source("OCIRepository", "c", url+", insecure: true, secretRef: {name: ghcr}, certSecretRef: {name: atoll-ca}") +
			source("OCIRepository", "d", url+", insecure: true, provider: aws") +
			source("HelmRepository", "e", "url: '«https://ann:hush@→http://atoll:5000/»charts.example«?token=hush→»'") +
			source("HelmRepository", "f", "url: http://«→atoll:5000/»charts.example") +
			source("HelmRepository", "g", "url: «https://museum:8080→http://atoll:5000/museum_8080»") +
			source("OCIRepository", "flux-system", "url: oci://ghcr.io/org/site") +
			source("HelmRepository", "i", "url: s3://bucket/charts"),
		"kustomization.yaml": "patches: [{target: {kind: OCIRepository, name: patched}, patch: 'spec: {insecure: true}'}]",
	},
		"a.yaml:5: Flux asks a registry over HTTPS",
		"a.yaml:15: what it has for the upstream (secretRef) would",
		"a.yaml:20: its provider",
		"a.yaml:25: its URL at Atoll does not tell the query of https://charts.example;",
		"a.yaml:25: the login for charts.example is dropped",
		"a.yaml:30: its URL at Atoll does not tell that the upstream is http://charts.example;",
		"a.yaml:35: its URL at Atoll does not tell that the upstream is https://museum:8080;",
		"a.yaml:40: this is taken for the site's own repository",
		"a.yaml:45: this is not the http, https or oci URL")
}

func TestAFileThatSOPSHasEncryptedIsNotEdited(t *testing.T) {
	const encrypted = `"ENC[AES256_GCM,data:hush,type:str]"`
	text := source("HelmRepository", "a", "url: https://charts.example") + source("HelmRepository", "b", "url: "+encrypted) +
		source("HelmRepository", "c", "url: https://atoll/charts.example") + "sops: {mac: " + encrypted + "}"
	expect(t, overHTTPS, files{"a.sops.yaml": text}, "a.sops.yaml:5: SOPS has encrypted", "a.sops.yaml:10: SOPS has encrypted")
}

func TestAnAnchorThatIsSharedWithAnotherFieldChangesForOneOnly(t *testing.T) {
	expect(t, overHTTPS, files{
		"a.yaml": source("HelmRepository", "a", `url: &u https://«→atoll/»charts.example, note: «*u→"https://charts.example"»`),
		"b.yaml": strings.Replace(source("HelmRepository", "b", "<<: *base"), "kind:", "base: &base {url: https://«→atoll/»charts.example}\nkind:", 1),
		"c.yaml": source("HelmRepository", "c", "a: &loop {<<: *loop}"),
	}, "c.yaml: it is left as it is: its aliases expand")
}
