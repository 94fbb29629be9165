# The Makefile's targets for what is shipped. Their bytes depend only on the source and on
# Go's version: not on git, the clock, the user or the path.

ARCH ?= $(shell $(GO) env GOARCH)
IMAGE ?= atoll:local
ARCHIVE ?= bin/atoll-image.tar
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

# The time of every packed file. A commit's time would be missing from an archive of the source.
export SOURCE_DATE_EPOCH ?= 1767225600

.PHONY: linux image dist dist-folder always

linux: bin/linux_$(ARCH)/atoll ## Build bin/linux/atoll, the static binary that the image holds, for the processor ARCH
	mkdir -p bin/linux && install $< bin/linux/atoll

image: linux ## Write the image IMAGE to ARCHIVE, for docker load or ctr images import; needs no Docker
	$(pack) image '$(ARCHIVE)' bin/linux/atoll '$(IMAGE)' $(VERSION)

platforms := $(subst /,_,$(PLATFORMS))
host := $(shell $(GO) env GOHOSTOS)_$(shell $(GO) env GOHOSTARCH)
stem := $(DIST)/atoll_$(VERSION)
archives := $(platforms:%=$(stem)_%.tar.gz)
debs := $(patsubst %,$(stem)_%.deb,$(filter linux_%,$(platforms)))
images := $(debs:.deb=.image.tar)
chart := $(DIST)/atoll-$(VERSION).tgz
files := $(archives) $(debs) $(images) $(chart)
completions := completions/atoll.bash completions/atoll.zsh completions/atoll.fish
manual := $(sort $(wildcard docs/*.md docs/*.png docs/*.svg docs/*.json))

pack := $(static) $(GO) run ./cmd/atoll/internal/pack
nfpm := $(static) $(GO) run -modfile=deploy/deb/go.mod github.com/goreleaser/nfpm/v2/cmd/nfpm
helm := $(static) $(GO) run -modfile=e2e/tools/go.mod helm.sh/helm/v4/cmd/helm
sha256sum = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# No second make runs here: with -j it would write a binary that this one is running.
dist: dist-folder $(files) ## Write a release for PLATFORMS to DIST: archives, debs, images, the chart and SHA256SUMS
	cd $(DIST) && $(sha256sum) $(sort $(notdir $(files))) >SHA256SUMS

$(files): dist-folder

dist-folder:
	@echo '$(VERSION)' | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?' || \
		{ echo 'VERSION is "$(VERSION)"; write it like 1.2.3 or 1.2.3-rc.1' >&2; exit 2; }
	mkdir -p $(DIST) && rm -f $(DIST)/atoll_*_*_*.* $(DIST)/atoll-*.tgz $(DIST)/SHA256SUMS

# The stem is OS_ARCH. Only the go command knows whether a binary is up to date.
.PRECIOUS: bin/%/atoll
bin/%/atoll: always
	CGO_ENABLED=0 GOOS=$(firstword $(subst _, ,$*)) GOARCH=$(lastword $(subst _, ,$*)) GOAMD64=v1 GOARM64=v8.0 $(GO) build -trimpath -buildvcs=false \
		-ldflags='-s -w -X github.com/atoll/atoll/cmd/atoll/internal/version.release=$(VERSION)' -o $@ ./cmd/atoll

$(completions:%=bin/%): bin/completions/atoll.%: bin/$(host)/atoll always
	mkdir -p $(@D) && $< completion $* >$@

bin/%/NOTICES: bin/%/atoll
	GO='$(GO)' deploy/notices.sh $< >$@

$(archives): $(stem)_%.tar.gz: bin/%/atoll bin/%/NOTICES $(completions:%=bin/%)
	$(pack) archive $@ $< LICENSE NOTICES=bin/$*/NOTICES README.md CHANGELOG.md atoll.yaml $(foreach file,$(completions),$(file)=bin/$(file)) \
		deploy/systemd/atoll.service deploy/systemd/atoll.yaml deploy/prometheus/alerts.yaml deploy/grafana/dashboard.json $(manual)

$(debs): $(stem)_linux_%.deb: bin/linux_%/atoll bin/linux_%/NOTICES $(completions:%=bin/%)
	ARCH=$* VERSION=$(VERSION) $(nfpm) package --config deploy/deb/nfpm.yaml --target $@

$(images): $(stem)_%.image.tar: bin/%/atoll bin/%/NOTICES
	$(pack) image $@ $< atoll:$(VERSION) $(VERSION) LICENSE bin/$*/NOTICES

$(chart):
	$(helm) package deploy/chart --version $(VERSION) --app-version $(VERSION) --destination $(DIST)
