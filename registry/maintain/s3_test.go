//go:build cluster

package maintain_test

import (
	"testing"

	"github.com/atoll/atoll/registry/internal/storetest"
)

func TestOnS3(t *testing.T) {
	storetest.OnS3(t, 0, map[string]func(*testing.T){
		"the contract": storetest.Contract("TestEvictionGoes", "-test.skip=OnS3"),
	})
}
