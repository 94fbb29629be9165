package naming_test

import (
	"fmt"
	"log"

	"github.com/atoll/atoll/config/naming"
)

func Example() {
	image, err := naming.ParseImage("nginx:1.27")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(image.Name(), image.Reference())

	repo, err := naming.ParseChartRepo("https://Git.Corp:8443/Helm/stable/index.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(repo.ChartName("web"), naming.Tag("1.0.0+build.5"))
	// Output:
	// docker.io/library/nginx 1.27
	// git.corp_8443/helm/stable/web 1.0.0_build.5
}
