package mirror_test

import (
	"slices"
	"testing"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

func TestOnlyAnUpstreamsIndexGivesTheNamesOfCharts(t *testing.T) {
	site := mirrortest.New(t, "")
	publishers[classicRepo](site.Up, archiveOf("web", "1.0.0"))
	session := site.Upstreams().Session(mirror.Fetch)
	defer func() { must(t, session.Close(t.Context())) }()

	names, err := session.ChartNames(t.Context(), webRef(t, classicRepo).Repo)
	if err != nil || !slices.Equal(names, []string{"web"}) {
		t.Errorf("the names are %q (%v)", names, err)
	}
	_, err = session.ChartNames(t.Context(), webRef(t, session.Config().Addresses[0].String()+"/charts").Repo)
	expectError(t, err, "is Atoll itself")
}
