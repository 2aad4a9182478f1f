GOLANGCI_VERSION := 2.15.0
GOLANGCI := $(firstword $(subst :, ,$(shell go env GOPATH)))/bin/golangci-lint
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: build test lint demo faults bench servers

build:
	go build -o bin/redeliver ./cmd/redeliver

# Each package runs JVMs of its own. Two packages at a time suit two cores; the tests in one mostly wait.
test: servers
	go test -race -p 2 -parallel 4 -timeout 20m ./...

lint:
	@$(GOLANGCI) version --short 2>/dev/null | grep -qxE 'v?$(GOLANGCI_VERSION)' || \
		GOBIN=$(dir $(GOLANGCI)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
	go vet ./...
	$(GOLANGCI) run --allow-parallel-runners ./...

demo: servers
	@go run ./test/cmd/demo $(if $(INCIDENT),-incident)

faults: servers
	REDELIVER_FAULTS=long go test -v -count=1 -parallel 5 -timeout 3h ./test/faults

bench: servers
	go run ./test/cmd/bench

# The rig itself fetches the brokers and Camel, through Maven.
servers:
	@for tool in java javac mvn; do \
		command -v $$tool >/dev/null || { echo "$$tool is missing: install JDK 17 or later, and Maven" >&2; exit 1; }; \
	done
	@command -v redis-server >/dev/null || { \
		$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq redis-server; }

-include deploy/dist.mk
-include test/console/browser.mk
