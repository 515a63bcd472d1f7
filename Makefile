# One set of flags everywhere: another would repeat the long cold build.
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin:/sbin

.PHONY: build build-amd64 build-arm64 demo test soak bench lint generate examples versions

build: ## Put the programs in bin/
	@scripts/build bin ./cmd/...

build-amd64 build-arm64: build-%: ## Put the programs for machines of another architecture in bin/linux_ARCH/
	@GOOS=linux GOARCH=$* scripts/build bin/linux_$* ./cmd/...

# The tests have no network, so this comes first.
versions:
	@go run ./test/versions/fetch

examples:
	@scripts/build bin/examples ./examples/web

demo: build examples ## Bring up three nodes, and call a web workload on them
	@scripts/as-root scripts/demo

# The cluster tests spend half their time waiting, so they run in two halves at
# once, each in namespaces of its own. They go last, since they need every core.
HALF := RealHosts|SafeChange|Operations|Release
test: build examples versions ## Run every test
	@scripts/test $$(go list ./... | grep -v -e /test/ -e /pinned)
	@scripts/test ./test/e2e -run='$(HALF)' & half=$$!; scripts/test ./test/e2e -skip='$(HALF)'; rest=$$?; wait $$half && exit $$rest

soak: ## Run the engine's model on many more seeds
	STOCKMAN_SOAK=1 go test -count=1 -timeout=30m ./internal/engine/...

bench: build examples ## Measure speed and memory against bare Kubernetes
	@scripts/test ./test/bench -run='^$$' -bench=. -benchtime=1x

lint:
	go vet ./...
	golangci-lint run ./...

generate: ## Rewrite the CRDs, deep copies and generated docs
	go generate ./...
