# docs/development.md describes these targets.

CLUSTER := go run ./internal/devcluster/cmd
PACKAGES ?= ./...

# Pinned tools, installed on first use. The version is in the path, so a new pin installs itself.
GOLANGCI_LINT := .tools/golangci-lint/2.16.0
COMPOSE := .tools/conda/docker-compose/5.5.1
TYPESCRIPT := .tools/typescript/7.1.2
CONDA = $(or $(shell command -v micromamba || command -v mamba || command -v conda),$(error install micromamba to get $(*D)))

.PHONY: build test lint bench browser cluster cluster-stop server-kill server-stop server-start

build:
	go build -trimpath -o bin/byline ./cmd/byline

# One package at a time, because fault tests restart the servers that all share.
test: browser
	@[ -e .cluster/cluster.json ] || trap '$(CLUSTER) down' EXIT; trap 'exit 130' INT TERM; \
	$(CLUSTER) up '$(ENGINE)' $(SERVERS) && go test -p 1 -count 1 -timeout 20m $(TESTFLAGS) $(PACKAGES)

lint: $(GOLANGCI_LINT)/installed $(COMPOSE)/installed $(TYPESCRIPT)/installed
	go vet ./...
	$(GOLANGCI_LINT)/golangci-lint run ./...
	$(TYPESCRIPT)/node_modules/.bin/tsc --project web --checkJs --noEmit
	BYLINE_ADMIN_TOKEN=placeholder $(COMPOSE)/bin/docker-compose config --quiet

bench:
	go run ./bench $(BENCHFLAGS)

cluster:
	@$(CLUSTER) up '$(ENGINE)' $(SERVERS)

cluster-stop:
	@$(CLUSTER) down

server-kill server-stop server-start:
	@$(CLUSTER) $(@:server-%=%) $(SERVERS)

browser:
	@command -v chromium >/dev/null || \
	{ [ "$$(id -u)" = 0 ] && apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; } || \
	{ echo 'The browser tests need chromium on the PATH. On Debian: sudo apt-get install chromium' >&2; exit 1; }

.tools/conda/%/installed:
	rm -rf $(@D)
	$(CONDA) create --yes --quiet --prefix '$(CURDIR)/$(@D)' --override-channels --channel conda-forge $(subst /,=,$*)
	touch $@

# It reads only the versions of Go up to the one that built it.
.tools/golangci-lint/%/installed:
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*
	touch $@

.tools/typescript/%/installed:
	npm install --silent --no-audit --no-fund --prefix $(@D) typescript@$*
	touch $@
