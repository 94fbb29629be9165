// Package harness runs the built atoll binary, and real clients, for tests.
//
// Every program gets a home folder of its own and a proxy that refuses, so no test reads
// the developer's logins or reaches past loopback.
package harness

import (
	"sync"
	"testing"
)

// tool is a program that a module of the repository pins.
type tool struct {
	module, pkg string

	// env and flags are added to those of the go command.
	env, flags []string
}

// containerdTags leave out what no test uses, and takes time to build.
const containerdTags = "-tags=no_btrfs,no_devmapper,no_zfs,no_tracing,no_rdt,nri_no_wasm,no_dynamic_plugins"

var tools = map[string]tool{
	"helm3":       {module: "e2e/tools", pkg: "helm.sh/helm/v3/cmd/helm"},
	"helm4":       {module: "e2e/tools", pkg: "helm.sh/helm/v4/cmd/helm"},
	"crane":       {module: "e2e/tools", pkg: "github.com/google/go-containerregistry/cmd/crane"},
	"registry":    {module: "e2e/tools", pkg: "github.com/distribution/distribution/v3/cmd/registry"},
	"conformance": {module: "e2e/tools", pkg: "github.com/opencontainers/distribution-spec/conformance"},
	"nerdctl":     {module: "e2e/cluster/tools", pkg: "github.com/containerd/nerdctl/v2/cmd/nerdctl"},
	"kind":        {module: "e2e/cluster/tools", pkg: "sigs.k8s.io/kind"},

	"crictl":                  {module: "e2e/cluster/tools", pkg: "sigs.k8s.io/cri-tools/cmd/crictl"},
	"containerd2":             {module: "e2e/cluster/tools", pkg: "github.com/containerd/containerd/v2/cmd/containerd", flags: []string{containerdTags}},
	"containerd-shim-runc-v2": {module: "e2e/cluster/tools", pkg: "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2", flags: []string{containerdTags}},

	"source-controller":    largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/source-controller"),
	"helm-controller":      largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/helm-controller"),
	"kustomize-controller": largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/kustomize-controller"),
	"argocd":               largeTool("e2e/cluster/tools/argocd", "."),
}

// largeTool is a tool that needs a newer Go than Atoll does, and takes minutes to build. It is
// not optimized, which is quicker. All are built alike, so that they share their packages in Go's cache.
func largeTool(module, pkg string) tool {
	return tool{
		module: module,
		pkg:    pkg,
		env:    []string{"GOTOOLCHAIN=go1.27.3", "CGO_ENABLED=0"},
		flags:  []string{"-gcflags=all=-N -l -dwarf=false", "-trimpath=false"},
	}
}

// Prebuilt names the variable that tells a test that its parent has built the programs.
const Prebuilt = "ATOLL_E2E_PREBUILT"

var builds sync.Map // name → func() (string, error)

// Program returns the path of atoll or of a pinned tool, built if need be, or of any
// other program on PATH. A missing one fails the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
