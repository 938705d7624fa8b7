GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# The linter's cache holds paths, so two checkouts must not share one.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/.lint-cache

# The packages outside test/ whose tests do not link the API server.
QUICK = $(shell go list -test -f '{{.ImportPath}} {{.Deps}}' ./apis/... ./cluster/... ./cmd/... ./internal/... | \
	awk '!/internal\/controlplane/ && sub(/\.test$$/, "", $$1) { print $$1 }')

.PHONY: help build run check test test-oldest race soak fuzz bench dist generate lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/tenon and bin/tenon-controller
	go build -o bin/ ./cmd/...

run: ## Start a local control plane with the quickstart
	@test -x bin/tenon || echo "The first build compiles the Kubernetes API server, and takes several minutes."
	go build -o bin/ ./cmd/tenon
	@exec bin/tenon up --apply examples/quickstart

# golangci-lint has the checks of go vet, so the tests do not repeat them.
check: ## Lint, and run the tests that need no API server
	$(GOLANGCI_LINT) run ./...
	@go test -vet=off $(QUICK)

# Several packages run at once, the longest first, so that one computes while another waits.
test: export TENON_TEST_BIN = $(CURDIR)/bin
test: build ## Run every test, and every example in the docs
	go test -vet=off -p 4 -timeout 40m ./test/e2e ./test/soak ./test/docs ./...

test-oldest: ## Run the live tests on the oldest Kubernetes, from conda-forge; TESTS takes more flags
	tools=$$(.ci/tools) && PATH="$$tools/bin:$$PATH" TENON_TEST_KUBERNETES="$$tools/conda/bin" go test -timeout 90m ./test/e2e $(TESTS)

# The API server is then another program, so only Tenon's code is slowed.
race: ## Run the engine's tests under the race detector
	go test -race ./internal/runtime/... ./internal/preview/render ./internal/preview/plan ./internal/pipeline/remote ./internal/controller/... ./internal/catalog/...
	$(MAKE) test-oldest TESTS='-race $(TESTS)'

soak: ## Make 20,000 random changes under 1,000 faults; SOAK takes more flags
	go test -v -count 1 -timeout 4h ./test/soak -run TestSoak -operations 20000 -faults 1000 -quiet 75s $(SOAK)

fuzz: ## Fuzz each parser for FUZZTIME
	test/fuzz.sh $(or $(FUZZTIME),10s)

bench: ## Measure the engine beside the floor; BENCH takes more flags
	go build -o bin/ ./cmd/tenon-controller
	go run ./test/bench --controller bin/tenon-controller $(BENCH)

dist: ## Build the release archives and the chart into dist; DIST takes more flags
	go run ./cluster/dist $(DIST)

generate: ## Regenerate deep copies, CRDs and reference pages
	go tool -modfile=cluster/tools.mod controller-gen object crd paths=./apis/... output:crd:dir=cluster/chart/files/crds
	go generate ./...

lint: ## Run go vet and golangci-lint
	go vet ./...
	$(GOLANGCI_LINT) run ./...
