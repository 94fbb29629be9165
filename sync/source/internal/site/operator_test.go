package site_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const installYAML = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: d}, spec: {group: db.example}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: m}, spec: {template: {spec: {containers: [{name: c, image: "IMAGE"}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b},
 roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default}]}
`

func TestAnOperatorInPlainManifestsIsListedUnlessItsSourceOrTheDataAnswersForIt(t *testing.T) {
	const unknown = "r.example/manager:1"
	answer := config.Chart{ExtraImagesByName: map[string][]string{"Deployment/m": {"r.example/a:1 r.example/b:1"}}}
	for name, tt := range map[string]struct {
		image  string
		source config.Source
		want   string
		images int
	}{
		"unknown":      {image: unknown, want: "a.yaml:3 [r.example/manager:1]", images: 1},
		"complete":     {image: "mirror.example/ghcr.io/fluxcd/helm-controller:v1.4.0", images: 1},
		"extraImages":  {image: unknown, source: config.Source{Template: answer}, images: 3},
		"images: none": {image: unknown, source: config.Source{Template: config.Chart{Images: config.ImagesNone}}, images: 1},
		"skip":         {image: unknown, source: config.Source{Skip: config.Patterns{"Deployment/m"}}},
	} {
		s, _ := newSite(t, nil, nil)
		s.Scope(t.Context(), tt.source, site.Checkout{}).Apply(parse(t, strings.Replace(installYAML, "IMAGE", tt.image, 1))...)
		var got string
		for _, operator := range s.Operators() {
			got += fmt.Sprint(operator.From, " ", operator.Images)
		}
		if got != tt.want || len(s.Images) != tt.images {
			t.Errorf("%s: got %q and %v", name, got, s.Images)
		}
	}
}
