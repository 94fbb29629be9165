GO ?= go

# Not ?=, since many a shell has a VERSION of its own. The command line can still set it.
VERSION := $(shell sed -n 's/^var release = "\(.*\)".*/\1/p' cmd/atoll/internal/version/version.go)

# Whatever needs no race detector is compiled as a release is, so that Go's cache holds each package once.
# e2e/harness does the same.
static := CGO_ENABLED=0 GOFLAGS='$(shell $(GO) env GOFLAGS) -trimpath'

.PHONY: build run help version test test-cluster test-crash test-model fuzz bench demo reference lint clean

build: ## Build bin/atoll
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/atoll ./cmd/atoll

run: build ## Serve on localhost:5000 with the starter config, atoll.yaml
	bin/atoll serve

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

version: ## Print the version that linux, image and dist stamp in
	@echo $(VERSION)

include deploy/release.mk

# The race detector needs a C compiler on Linux, so it is on only where cgo is.
RACE ?= $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

# With cgo, kustomize's plugins make Go call the C linker, which is slower. Atoll loads none.
# A test binary with the race detector would also sleep for a second as it ends.
racing := $(if $(RACE),GORACE=atexit_sleep_ms=0 $(GO) test $(RACE) -tags kustomize_disable_go_plugin_support,$(static) $(GO) test)

# These packages start no goroutine, so the race detector would only slow their tests. It sees them in the daemon.
sequential = $(filter-out %/kustomize %/sandbox,$(shell $(GO) list ./config ./sync/source/... ./sync/report \
	./mirror/internal/discover/... ./mirror/internal/chartfile ./registry/internal/helmindex \
	./cmd/atoll/internal/image ./cmd/atoll/internal/kind ./cmd/atoll/internal/setup/... ./e2e/manual))

# The tests skip go vet, which lint runs on everything.
test: ## Run every test that needs only Go; the first run builds Helm 3, Helm 4, crane and the stock registry
	@$(static) $(GO) test -vet=off -count=1 -timeout=30m $(sequential)
	@$(racing) -vet=off -count=1 -timeout=30m $(filter-out $(sequential),$(shell $(GO) list ./...))

# These tests often wait, so more of them run at once than CI has cores. Those on S3 come after, since beside them they time out.
test-cluster: ## Test against containerd, Docker, skopeo, oras and cosign; needs root on Linux, and what .ci/tools installs
	$(static) $(GO) test -tags cluster -vet=off -count=1 -timeout=45m -parallel=3 ./e2e/cluster
	$(static) $(GO) test -tags cluster -vet=off -count=1 -run OnS3 ./registry/store ./registry/maintain

KILLS ?= 100
SEED ?= 1

test-crash: ## Kill the daemon KILLS times at random moments, and check the store after each
	$(GO) test -count=1 -timeout=2h -run 'SurvivesSIGKILL' -v ./e2e -kills=$(KILLS) -seed=$(SEED)

SEQUENCES ?= 10000

test-model: ## Check SEQUENCES random sequences of steps over two stores against a model
	$(GO) test -count=1 -timeout=3h -v ./e2e/model -sequences=$(SEQUENCES) -seed=$(SEED)

FUZZTIME ?= 30s

fuzz: ## Run every fuzz target for FUZZTIME
	@set -e; grep -r --include='*_test.go' -oE '^func Fuzz[A-Za-z0-9]*' . | sed -E 's|/[^/]*:func | |' | while read -r package target; do \
		echo "== $$package $$target"; \
		$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $$package; \
	done

ROWS ?= .
ROUNDS ?= 5
BASELINE ?=
CHART ?=

bench: ## Measure Atoll beside its peers, in the rows that match ROWS; needs Linux, and the programs that e2e/bench/doc.go lists
	$(static) $(GO) test -C e2e/bench -timeout=2h -benchtime=1x -bench '$(ROWS)' -rounds=$(ROUNDS) -baseline='$(abspath $(BASELINE))' -chart='$(abspath $(CHART))'

# go run keeps what it links in Go's cache, and go build does not.
install-tool := $(static) $(GO) -C e2e/tools run -exec=install

demo: build ## Sync, stop the upstream, and rebuild a chart's dependencies, all on loopback
	mkdir -p bin/test
	$(install-tool) helm.sh/helm/v4/cmd/helm ../../bin/test/helm4
	$(install-tool) github.com/google/go-containerregistry/cmd/crane ../../bin/test/crane
	$(install-tool) github.com/distribution/distribution/v3/cmd/registry ../../bin/test/registry
	PATH="$(CURDIR)/bin:$(CURDIR)/bin/test:$$PATH" e2e/demo/demo.sh

reference: ## Write the manual's lists of keys and commands anew, from the code
	$(static) $(GO) test -vet=off -count=1 ./config ./cmd/atoll -run TheReference -update

lint: ## Check the code, the scripts and the workflow; needs golangci-lint, shellcheck and actionlint
	$(static) $(GO) vet -tags cluster ./...
	$(static) golangci-lint run --build-tags cluster ./...
	shellcheck --shell bash .ci/run .ci/tools e2e/demo/demo.sh
	shellcheck deploy/notices.sh deploy/deb/postinst deploy/deb/prerm deploy/deb/postrm
	actionlint .github/workflows/*.yaml

clean: ## Remove bin and dist
	rm -rf bin dist
