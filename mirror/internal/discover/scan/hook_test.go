package scan

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnImageIsATestsOnlyIfNoOtherPodNamesIt(t *testing.T) {
	pod := func(hook string) string {
		return fmt.Sprintf("{kind: Pod, metadata: {annotations: {helm.sh/hook: %q}}, spec: {containers: [{image: a.example/app:1}]}}", hook)
	}
	const (
		plain    = "{kind: Pod, spec: {containers: [{image: a.example/app:1}]}}"
		operator = "{kind: Database, spec: {image: a.example/app:1}}"
	)
	for name, tt := range map[string]struct {
		documents []string
		want      bool
	}{
		"a test":                     {[]string{pod("test")}, true},
		"Helm 2's test":              {[]string{pod("test-success")}, true},
		"Helm 2's test that fails":   {[]string{pod("test-failure")}, true},
		"capitals and a stray comma": {[]string{pod(" Test-Success ,")}, true},
		"an empty hook":              {[]string{pod("")}, false},
		"two tests":                  {[]string{pod("test"), pod("test, test-success")}, true},
		"a test, then an operator":   {[]string{pod("test"), operator}, true},
		"an operator, then a test":   {[]string{operator, pod("test")}, true},
		"a plain pod":                {[]string{plain}, false},
		"another hook":               {[]string{pod("pre-install")}, false},
		"a test that also installs":  {[]string{pod("test,post-install")}, false},
		"a test, then a plain pod":   {[]string{pod("test"), plain}, false},
		"a plain pod, then a test":   {[]string{plain, pod("test")}, false},
	} {
		images := scanned(t, strings.Join(tt.documents, "\n---\n")).Images()
		if len(images) != 1 || images[0].Kind != Pod || images[0].Test != tt.want {
			t.Errorf("%s: got %+v, want a pod's image with Test %v", name, images, tt.want)
		}
	}
}
