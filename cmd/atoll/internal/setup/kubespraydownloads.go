package setup

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// kubeadmHost has the programs that every run of kubespray needs.
const kubeadmHost = "dl.k8s.io"

// kubesprayDownload is a variable of roles/kubespray_defaults/defaults/main/download.yml that has a host in it.
type kubesprayDownload struct {
	variable, host string
	// folder holds all that kubespray wants of the host, and rest is what the variable has after the host.
	folder, rest string
}

// kubesprayDownloads leaves no line of files.list out, from kubespray 2.25 on.
var kubesprayDownloads = []kubesprayDownload{
	{variable: "dl_k8s_io_url", host: kubeadmHost, folder: "/release/"},
	{variable: "get_helm_url", host: "get.helm.sh", folder: "/"},
	{variable: "github_url", host: "github.com", folder: "/"},
	{variable: "storage_googleapis_url", host: "storage.googleapis.com", folder: "/"},
	{
		// generate_list.sh leaves this one out of files.list, so the user has to add it to files.
		variable: "argocd_install_url", host: "raw.githubusercontent.com", folder: "/argoproj/argo-cd/",
		rest: "/argoproj/argo-cd/v{{ argocd_version }}/manifests/install.yaml",
	},
}

func downloadHosts(cfg *config.Config, held Holdings) []string {
	files := slices.Clone(held.Files)
	for _, file := range cfg.Files {
		files = append(files, file.Name)
	}
	hosts := []string{}
	for _, d := range kubesprayDownloads {
		inFolder := func(file naming.File) bool { return strings.HasPrefix(file.Key(), d.host+d.folder) }
		sample, _ := naming.ParseFile("https://" + d.host + d.folder + "file")
		open := !cfg.Offline && (cfg.OnDemand.AllowsFile(sample) || slices.Contains(cfg.OnDemand.FileHosts(), d.host))
		if open || slices.ContainsFunc(files, inFolder) {
			hosts = append(hosts, d.host)
		}
	}
	return hosts
}

// servesKubeadm tells an Atoll that is meant for kubespray's downloads from one that happens to hold a file of github.com.
func (s Site) servesKubeadm() bool { return slices.Contains(s.Downloads, kubeadmHost) }

// pointsAtAtoll holds for every host of an offline site, which then learns of each miss.
func (s Site) pointsAtAtoll(d kubesprayDownload) bool {
	return s.servesKubeadm() && (s.Offline || slices.Contains(s.Downloads, d.host))
}

// downloadURLs spells each out, since a files_repo in the user's offline.yml would win over Atoll's.
func (p *plan) downloadURLs() map[string]string {
	if !p.site.servesKubeadm() {
		return nil
	}
	base := p.at.String()
	if p.site.Login { // the one way that kubespray has, by its own guide to offline environments
		base = p.at.Scheme + "://{{ atoll_username }}:{{ atoll_password }}@" + p.at.Host
	}
	urls := map[string]string{"files_repo": base}
	for _, d := range kubesprayDownloads {
		if p.site.pointsAtAtoll(d) {
			urls[d.variable] = base + "/" + d.host + d.rest
		}
	}
	return urls
}

func (p *plan) explainDownloads() {
	const listFiles = "files: [{list: files.list}]"
	if !p.site.servesKubeadm() {
		p.note("Nodes still download kubeadm and the other programs from their upstreams. To get them from Atoll, "+
			"make files.list with kubespray's contrib/offline/generate_list.sh, add it to Atoll's config, and run this again:", listFiles)
		if p.site.Offline {
			p.warn("Atoll is offline and has no kubeadm, so kubespray's download URLs are left as they are; mirror its files.list, and run this again")
		}
		return
	}
	p.note("Nodes download programs from Atoll, and from no upstream if it lacks one. Unless onDemand covers them, "+
		"its config needs the files.list that contrib/offline/generate_list.sh makes for this inventory:", listFiles)
	p.note("That takes kubespray 2.25 or later. A NAME_download_url or github_url of your own, as in offline.yml, wins over these.")
	for _, d := range kubesprayDownloads {
		if !p.site.pointsAtAtoll(d) {
			p.note("Atoll has none of kubespray's files from " + d.host + ", so " + d.variable + " is left as it is.")
		}
	}
	if p.site.Login {
		p.note("Set atoll_username and atoll_password in the inventory, with ansible-vault. They become a part of a URL, so keep them to letters, digits, dots and dashes.")
	}
	if p.needsCA() {
		p.warn("kubespray's downloads fail until the nodes trust Atoll's CA; see the notes")
		p.note("Ansible checks a download against the system's CAs. Add Atoll's on every node, and with download_localhost on this machine. "+
			"On Red Hat's systems the folder is /etc/pki/ca-trust/source/anchors/, and the command is update-ca-trust:",
			shell("ansible", "all", "--inventory", "INVENTORY", "--become", "-m", "copy", "-a", "src={{inventory_dir}}/"+caName+" dest=/usr/local/share/ca-certificates/ mode=0644"),
			shell("ansible", "all", "--inventory", "INVENTORY", "--become", "-a", "update-ca-certificates"))
	}
}
