package mirror_test

import (
	"context"
	"fmt"
	"log"

	"github.com/atoll/atoll/mirror"
)

func ExampleDiscover() {
	archive, err := mirror.ReadChart("testdata/shop")
	if err != nil {
		log.Fatal(err)
	}
	found, err := mirror.Discover(context.Background(), archive, mirror.Rendering{Values: [][]byte{[]byte("tag: stable")}})
	if err != nil {
		log.Fatal(err)
	}
	for _, image := range found.Images {
		fmt.Println(image.Image, image.Kind)
	}
	// Output: docker.io/library/nginx:stable pod
}
