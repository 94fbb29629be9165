package setup

import (
	"slices"
	"strings"
)

// Argo CD and Flux read these on the live resource before they prune it.
const (
	argoSyncOptions = "argocd.argoproj.io/sync-options"
	fluxPrune       = "kustomize.toolkit.fluxcd.io/prune"
)

// neverPruned are in manifests of Atoll 0.1.0: parts of Argo CD's own resources, and a
// ConfigMap without which the repo server that those describe cannot start.
var neverPruned = []object{argoTLSCerts, argoRepoServer, {apiVersion: "v1", kind: "ConfigMap", name: caResource}}

// keepArgoCDsOwn returns those of the folder's manifest that would take Argo CD with them
// if they left it, with the annotations that make that safe once they are synced.
func (p *plan) keepArgoCDsOwn() []any {
	var kept []any
	var names []string
	for _, found := range readResources[struct{}](p.manifestInDir()) {
		if !slices.Contains(neverPruned, found.object()) {
			continue
		}
		guard := found.header()
		guard.Metadata.Annotations = map[string]string{
			argoSyncOptions: withoutPruning(found.Metadata.Annotations[argoSyncOptions]),
			fluxPrune:       "disabled",
		}
		kept = append(kept, guard)
		names = append(names, found.object().String())
	}
	if len(kept) > 0 {
		p.warn("%s still holds %s, since a sync without them would prune Argo CD's own. They are now annotated against that. "+
			"If the file is in Git, commit and sync it, and see that the live resources have the annotations. Then delete them from the file",
			p.path(p.manifestName()), strings.Join(names, ", "))
		p.applyOnlySecrets()
	}
	return kept
}

// applyOnlySecrets narrows the command that applies the manifest. Applied on the server side,
// a part takes over all that a client-side apply had set in its resource, and drops it.
func (p *plan) applyOnlySecrets() {
	for i, note := range p.Notes {
		if note.Code == p.applyCommand(argoApplyFlags...) {
			p.Notes[i].Code = p.applyCommand(slices.Concat(argoApplyFlags, []string{"--selector", argoSecretType})...)
		}
	}
}

// withoutPruning keeps the user's other sync options, such as ServerSideApply=true.
func withoutPruning(options string) string {
	var all []string
	for option := range strings.SplitSeq(options, ",") {
		option = strings.TrimSpace(option)
		name, _, _ := strings.Cut(option, "=")
		if name != "" && name != "Prune" && name != "Delete" {
			all = append(all, option)
		}
	}
	return strings.Join(append(all, "Prune=false", "Delete=false"), ",")
}

// noteHowToKeepArgoCDsOwn is for output that may be redirected over a file that Atoll never sees.
func (p *plan) noteHowToKeepArgoCDsOwn() {
	p.note("If this is to replace a file in Git that holds " + argoTLSCerts.name + " or " + argoRepoServer.name + ", Argo CD's own would be pruned. " +
		"Name that file " + p.manifestName() + " and give its folder to --dir, which prevents that.")
}
