GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: help build run test bench generate lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/tenon and bin/tenon-controller
	go build -o bin/ ./cmd/...

run: ## Start a local control plane with the quickstart
	@test -x bin/tenon || echo "The first build compiles the Kubernetes API server, and takes several minutes."
	go build -o bin/ ./cmd/tenon
	@exec bin/tenon up --apply examples/quickstart

# One package at a time: several start API servers, which would starve each other.
test: ## Run every test
	go test -p 1 -timeout 40m ./...

bench: ## Measure the engine beside the floor; BENCH takes more flags
	go build -o bin/ ./cmd/tenon-controller
	go run ./test/bench --controller bin/tenon-controller $(BENCH)

generate: ## Regenerate deep copies and CRDs
	go generate ./apis/...

# The linter's cache holds paths, so two checkouts must not share one.
lint: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/.lint-cache
lint: ## Run go vet and golangci-lint
	go vet ./...
	$(GOLANGCI_LINT) run ./...
