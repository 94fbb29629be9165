package bom_test

import (
	"fmt"
	"io"
	"strings"

	"github.com/atoll/atoll/config/bom"
)

func ExampleStrip() {
	for _, saved := range []string{"hi", "\uFEFFhi", "\xff\xfeh\x00i\x00"} {
		text, _ := io.ReadAll(bom.Strip(strings.NewReader(saved)))
		fmt.Printf("%q\n", text)
	}
	// Output:
	// "hi"
	// "hi"
	// "hi"
}
