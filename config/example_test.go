package config_test

import (
	"fmt"
	"log"

	"github.com/atoll/atoll/config"
)

func ExampleLoad() {
	// The file has: {repo: https://charts.jetstack.io, name: cert-manager, versions: ">=1.16", latest: 2}
	cfg, err := config.Load("testdata/example.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for _, chart := range cfg.Charts {
		fmt.Println(chart.Position, chart.Repo.ChartName(chart.Name))
		fmt.Println(chart.Versions.Select([]string{"v1.15.3", "v1.16.2", "v1.17.0", "v1.17.1", "v1.18.0-beta.0"}))
	}
	// Output:
	// testdata/example.yaml:2 charts.jetstack.io/cert-manager
	// [v1.17.1 v1.17.0]
}
