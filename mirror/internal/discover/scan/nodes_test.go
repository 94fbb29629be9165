package scan

import (
	"strings"
	"testing"
)

func TestAnImageIsOnlyOnTheNodesOfItsPods(t *testing.T) {
	pod := func(spec string) string {
		return "{kind: Deployment, spec: {template: {spec: {initContainers: [{image: a.example/app:1}], " + spec + "}}}}\n---\n"
	}
	requiring := func(terms ...string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + strings.Join(terms, ", ") + "]}}}"
	}
	term := func(expressions ...string) string {
		return "{matchExpressions: [" + strings.Join(expressions, ", ") + "]}"
	}
	const (
		windows   = "nodeSelector: {kubernetes.io/os: windows}"
		inWindows = "{key: kubernetes.io/os, operator: In, values: [windows]}"
		inArm     = "{key: beta.kubernetes.io/arch, operator: In, values: [arm, arm64]}"
		inZone    = "{key: zone, operator: In, values: [a]}"
		test      = "{kind: Pod, metadata: {annotations: {helm.sh/hook: test}}, spec: {containers: [{image: a.example/app:1}]}}\n---\n"
	)
	for name, tt := range map[string]struct{ manifest, want string }{
		"a system":             {pod(windows), "windows/*"},
		"an architecture":      {pod("nodeSelector: {kubernetes.io/arch: s390x, disk: ssd}"), "*/s390x"},
		"the beta labels":      {pod("nodeSelector: {beta.kubernetes.io/os: linux, beta.kubernetes.io/arch: arm64}"), "linux/arm64"},
		"a build of Windows":   {pod("nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}"), "windows/*"},
		"the pod's system":     {pod("os: {name: windows}"), "windows/*"},
		"In":                   {pod(requiring(term(inArm, inZone))), "*/arm */arm64"},
		"NotIn":                {pod(requiring(term("{key: kubernetes.io/os, operator: NotIn, values: [linux, wasi, wasip1, wasip2]}"))), "darwin/* freebsd/* windows/*"},
		"all of a term":        {pod(requiring(term(inWindows, inArm))), "windows/arm windows/arm64"},
		"any term":             {pod(requiring(term(inWindows), term(inArm), "{}")), "*/arm */arm64 windows/*"},
		"a term for any node":  {pod(requiring(term(inWindows), term(inZone))), ""},
		"a term for one node":  {pod(requiring(term(inWindows), "{matchFields: [{key: metadata.name}]}")), ""},
		"selector and term":    {pod(windows + ", " + requiring(term(inArm))), "windows/arm windows/arm64"},
		"Exists":               {pod(requiring(term("{key: kubernetes.io/os, operator: Exists}"))), ""},
		"a preference":         {pod("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: " + term(inWindows) + "}]}}"), ""},
		"a toleration":         {pod("tolerations: [{key: kubernetes.io/os, value: windows}]"), ""},
		"no known node":        {pod("nodeSelector: {kubernetes.io/arch: sparc}"), ""},
		"two pods":             {pod(windows) + pod("nodeSelector: {kubernetes.io/arch: arm}"), "*/arm windows/*"},
		"then a pod for any":   {pod(windows) + pod(""), ""},
		"after a pod for any":  {pod("") + pod(windows), ""},
		"then a test":          {pod(windows) + test, "windows/*"},
		"after a test":         {test + pod(windows), "windows/*"},
		"a pod beside another": {"{win: {" + windows + ", containers: []}, spec: {containers: [{image: a.example/app:1}]}}", ""},
	} {
		images := scanned(t, tt.manifest).Images()
		if len(images) != 1 || images[0].Kind != Pod || images[0].Test || strings.Join(images[0].OnlyOn, " ") != tt.want {
			t.Errorf("%s: got %+v, want a pod's image that is only on %q", name, images, tt.want)
		}
	}
}
