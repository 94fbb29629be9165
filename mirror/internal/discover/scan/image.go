package scan

import (
	"slices"

	"github.com/atoll/atoll/config"
)

// Kind says how surely a chart needs an image.
type Kind string

// The kinds, strongest first.
const (
	Pod        Kind = "pod"
	Referenced Kind = "referenced"
	Optional   Kind = "optional"
)

// Outranks reports whether k is the stronger. Any kind outranks "".
func (k Kind) Outranks(other Kind) bool {
	order := []Kind{Optional, Referenced, Pod}
	return slices.Index(order, k) > slices.Index(order, other)
}

// Image is an image that a chart needs.
type Image struct {
	Image string `json:"image"`
	Kind  Kind   `json:"kind"`
	From  string `json:"from"`
	// Guessed means that a part of its name was guessed, so there may be no such image.
	Guessed bool `json:"guessed,omitempty"`
	// Test means that the only pods that name it are those of helm test.
	Test bool `json:"test,omitempty"`
	// OnlyOn is set if the pods that name it, other than those of helm test, run only on some platforms.
	OnlyOn config.NodePlatforms `json:"onlyOn,omitempty"`
}
