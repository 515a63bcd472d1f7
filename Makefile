# One set of flags everywhere: another would repeat the long cold build.
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin:/sbin

.PHONY: build build-amd64 build-arm64 demo test soak bench lint generate examples versions cluster-api

build: ## Put the programs in bin/
	@scripts/build bin ./cmd/...

build-amd64 build-arm64: build-%: ## Put the programs for machines of another architecture in bin/linux_ARCH/
	@GOOS=linux GOARCH=$* scripts/build bin/linux_$* ./cmd/...

# The tests have no network, so this comes first.
versions:
	@go run ./test/versions/fetch

# The real Cluster API's controller and manifests, for the soak.
cluster-api:
	@go -C test/soak/capi build -o $(CURDIR)/bin/capi/manager sigs.k8s.io/cluster-api/core
	@ln -sfn "$$(go -C test/soak/capi list -f '{{.Dir}}' sigs.k8s.io/cluster-api/core)/config" bin/capi/config

examples:
	@scripts/build bin/examples ./examples/web

demo: build examples ## Bring up three nodes, and call a web workload on them
	@scripts/as-root scripts/demo

# Tests spend much of their time waiting, so several run at once: JOBS of the cluster tests.
# The longest start first, so that none runs alone at the end. Three control planes need
# both cores: beside another test they lose their leases.
JOBS ?= 2
UNITS = $$(go list ./... | grep -v -e /test/ -e /pinned) ./test/cloud/... ./test/formats ./test/modelled
LONGEST := TestRancher TestImport TestChangingACluster TestSnapshots TestHosted TestSafeChange TestConsole \
	TestAHostBehindABastion TestSettings TestFleetUpgrade TestTheServersLife TestNetworkPolicy TestNetwork
# Property tests draw the same inputs each time here, and fresh ones in the soak.
test: export RAPID_SEED ?= 1
test: build examples versions ## Run the tests ("make lint" runs vet)
	@scripts/test -vet=off -p 4 ./test/sim $(UNITS)
	@ALONE=TestLifeOfACluster scripts/test-each $(JOBS) test/e2e $(LONGEST)

# Each part of the soak takes under half an hour on two cores. One that fails does not stop
# the rest, and with CI set a test that lacks root or a program fails and does not skip.
SHARDS := 1 2 3 4
SOAK := properties fuzz $(SHARDS:%=sim-%) control-planes operations servers clouds clusters
SOAK += conformance-parallel conformance-serial faults-keys faults-changes faults-outages dist vm day-two cluster-api
.PHONY: $(SOAK:%=soak-%)
soak: ## Run all that is too long for "make test"; "make soak-PART" runs one part
	@failed=; for part in $(SOAK); do \
		began=$$(date +%s); $(MAKE) --no-print-directory soak-$$part || failed="$$failed $$part"; \
		echo "== $$part took $$(($$(date +%s) - began)) s"; \
	done; [ -z "$$failed" ] || { echo "FAIL:$$failed" >&2; exit 1; }
soak-%: export STOCKMAN_SOAK := 1
soak-%: export CI := true

soak-properties: build examples versions
	@RAPID_CHECKS=1000 scripts/test -vet=off -timeout=60m $(UNITS)

soak-fuzz:
	@BLIND=1 scripts/fuzz 1m

$(SHARDS:%=soak-sim-%): soak-sim-%:
	@STOCKMAN_SHARD=$*/$(words $(SHARDS)) go test -vet=off -count=1 -timeout=60m -v ./test/sim

CONTROL_PLANES := TestRealHosts|TestLifeOfACluster|TestSafeChange|TestRecovery
OPERATIONS := TestOperations|TestRancher|TestSnapshots|TestCertificates|TestMaintenanceWindows
SERVERS := TestReplicas.*|TestTheServersLife|TestChangingServers|TestEveryDialectIsRestored
CLOUDS := TestHosted|TestOCIPools|TestImport|TestFleetUpgrade.*
soak-control-planes: build examples versions
	@ONLY='$(CONTROL_PLANES)' scripts/test-each 1 test/e2e
soak-operations: build examples versions
	@ONLY='$(OPERATIONS)' scripts/test-each $(JOBS) test/e2e TestOperations
soak-servers: build examples versions
	@ONLY='$(SERVERS)' scripts/test-each $(JOBS) test/e2e
soak-clouds: build examples versions
	@ONLY='$(CLOUDS)' scripts/test-each $(JOBS) test/e2e
soak-clusters: build examples versions
	@SKIP='$(CONTROL_PLANES)|$(OPERATIONS)|$(SERVERS)|$(CLOUDS)|$(FAULT_KEYS)|$(FAULT_CHANGES)|$(FAULT_OUTAGES)' scripts/test-each $(JOBS) test/e2e

FAULT_KEYS := TestKillsInEncryption|TestKillsInRotations
FAULT_CHANGES := TestKillsInUpgrades|TestKillsInRestores
FAULT_OUTAGES := TestOutages|TestFullDisks
# These show their output, which has the figures.
soak-faults-keys: TESTS := $(FAULT_KEYS)
soak-faults-changes: TESTS := $(FAULT_CHANGES)
soak-faults-outages: TESTS := $(FAULT_OUTAGES)
soak-faults-keys soak-faults-changes soak-faults-outages: build examples versions
	@scripts/test ./test/e2e -vet=off -v -timeout=60m -run='^($(TESTS))$$'

soak-day-two: build examples versions
	@scripts/test ./test/soak -vet=off -v -timeout=90m -run=TestDayTwo
soak-cluster-api: build examples versions cluster-api
	@scripts/test ./test/soak -vet=off -v -skip=TestDayTwo

# Upstream's conformance tests, on a cluster of local machines. FOCUS is a regular expression for some of them.
.PHONY: conformance conformance-suite
CONFORMANCE = scripts/test ./test/conformance -vet=off -v -timeout=120m -focus='$(FOCUS)'
conformance-suite:
	@scripts/conformance-suite bin/conformance
conformance: export STOCKMAN_SOAK := 1
conformance: build conformance-suite ## Run Kubernetes' conformance tests
	@$(CONFORMANCE)
soak-conformance-parallel soak-conformance-serial: soak-conformance-%: build conformance-suite
	@$(CONFORMANCE) -run=TestConformance/$*

BENCH ?= .
bench: export STOCKMAN_BENCH_ROWS := $(CURDIR)/bin/bench.json
bench: build examples versions ## Measure speed and memory beside their baselines; BENCH=NAME runs one benchmark
	@: >"$$STOCKMAN_BENCH_ROWS"; missed=0; \
		go -C test/bench/tunnel test -run='^$$' -bench='$(BENCH)' -benchtime=1x || missed=1; \
		scripts/test ./test/bench -vet=off -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=0 || missed=1; \
		go run ./test/bench/table <"$$STOCKMAN_BENCH_ROWS"; exit $$missed

.PHONY: dist
dist: ## Put the tarballs, packages, image and charts of a release in dist/
	@scripts/dist

soak-dist: build dist ## Bring up a cluster from the packages, and one from "go install" in a clone
	@command -v rpm >/dev/null || { scripts/as-root apt-get update -q && scripts/as-root scripts/install-dormant rpm; }
	@dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && scripts/install-from-clone "$$dir" && \
		scripts/test ./test/dist -vet=off -v -installed="$$dir"

soak-vm: examples dist ## Install the package on a Debian system under QEMU, which has cgroup v2
	@scripts/as-root scripts/guest-disk .tools/guest
	@scripts/test ./test/dist -vet=off -v -timeout=90m -run TestOnAUsersHost -guest=$(CURDIR)/.tools/guest

lint:
	go vet ./...
	golangci-lint run ./...

generate: ## Rewrite the CRDs, deep copies and generated docs
	go generate ./...
