package compose

import (
	"testing"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func TestAnImageThatIsNeverPulledIsTakenIfARegistryMayHaveIt(t *testing.T) {
	r := readDefault(t, files{"Dockerfile": "FROM scratch\n", "compose.yaml": `services:
  fetched: {image: r.io/org/queue:2, pull_policy: never}
  bare: {image: mine, pull_policy: never}
  podman: {image: localhost/mine, pull_policy: never}
  built: {image: r.io/org/own:1, build: ., pull_policy: never}
`})
	r.Expect(t, "image r.io/org/queue:2 (compose.yaml:2)", "warning (compose.yaml:3)", "warning (compose.yaml:4)")
	if len(r.Images) > 0 && r.Images[0].Kind != mirror.KindReferenced {
		t.Errorf("its kind is %s, so a sync would fail if it is built elsewhere", r.Images[0].Kind)
	}
}

func TestAnOverrideThatLiesApartFromItsProjectOnlyWarnsOfWhatItLacks(t *testing.T) {
	const services = "services:\n  a: {build: ./app}\n  b: {image: r.io/b:1}\n"
	c := sitetest.Case{Files: files{"compose.override.yml": services, "stack.yml": services}}
	read(t, c, "compose.override.yml").Expect(t, "warning (compose.override.yml:2)", "image r.io/b:1 (compose.override.yml:3)")
	read(t, c, "stack.yml").Expect(t, "unresolved (stack.yml:2)", "image r.io/b:1 (stack.yml:3)")
}
