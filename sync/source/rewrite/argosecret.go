package rewrite

import (
	"encoding/base64"

	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	argoSecretType      = "argocd.argoproj.io/secret-type"
	argoEncryptedSecret = "SOPS has encrypted this repository, so it stays; if it has charts, point it at Atoll with sops edit"
)

// readSecret follows https://argo-cd.readthedocs.io/en/stable/operator-manual/declarative-setup/#repositories.
func (a *argo) readSecret(o *object) {
	all := a.objects.versionsOf(o)
	role := all.first("metadata", "labels", argoSecretType).String()
	url, encoded := secretField(versions{o}, "url")
	kind := secretText(all, "type")
	switch {
	case role != "repository" && role != "repo-creds", !url.exists():
		return
	case site.IsEncrypted([]byte(kind)):
		a.warn(url.position(), argoEncryptedSecret)
		return
	case kind != "helm" && kind != "oci":
		a.git = append(a.git, secretText(all, "url"))
		return
	}
	l := a.add(url, toRegistry)
	l.encoded = encoded
	if !site.IsEncrypted([]byte(l.url)) {
		l.spell(secretText(all, "url"))
	}
	l.noteSettings(o.get("stringData"), argoLogins...)
	l.noteSettings(o.get("data"), argoLogins...)
	l.remedy = "put Atoll's own login here, or none"
	r := rule{link: l, isPrefix: role == "repo-creds"}
	a.secrets = append(a.secrets, l)
	a.rules = append(a.rules, r)
	if secretText(all, "insecureOCIForceHttp") == "true" {
		a.plainHTTP = append(a.plainHTTP, r)
	}
}

var argoLogins = []string{"password", "bearerToken", "tlsClientCertKey", "useAzureWorkloadIdentity", "proxy"}

func secretField(all versions, key string) (v value, encoded bool) {
	if plain := all.first("stringData", key); plain.exists() {
		return plain, false
	}
	return all.first("data", key), true
}

// secretText returns a field of a Secret in the clear, or as it stands if it is encrypted or a template.
func secretText(all versions, key string) string {
	v, encoded := secretField(all, key)
	if plain, err := base64.StdEncoding.DecodeString(v.String()); encoded && err == nil {
		return string(plain)
	}
	return v.String()
}
