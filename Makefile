SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# One setting and no build flags anywhere, so that binaries, tests and tools share a build cache.
export CGO_ENABLED := 0

MODULE := github.com/offstage-dev/offstage
BIN := $(CURDIR)/bin
KUBERNETES_VERSION := 1.34.3
NODE_VERSION := 22
POSTGRES_VERSION := 17
MICROMAMBA := $(shell command -v micromamba)

# A directory with etcd, kube-apiserver and kubectl. Unless it is set, they are fetched into bin/.
ENVTEST := $(BIN)/envtest-$(KUBERNETES_VERSION)
export KUBEBUILDER_ASSETS ?= $(ENVTEST)
API_SERVER := $(KUBEBUILDER_ASSETS)/kube-apiserver
export OFFSTAGE_MANAGER := $(BIN)/manager

# The source and the manager of the last release, from which the tests upgrade.
RELEASED_COMMIT := 561fec86b5ee29b8d39e2bda3cd3134d512604c9
RELEASED := $(BIN)/released-$(shell printf %.7s $(RELEASED_COMMIT))
export OFFSTAGE_RELEASED := $(RELEASED)

PACKAGES ?= ./...
GINKGO_FLAGS ?=
MANAGER_FLAGS ?=

##@ General

.PHONY: help
help: ## List the targets.
	@awk 'BEGIN {FS = ":.*## "} /^##@/ {printf "\n%s\n", substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: demo
demo: $(BIN)/manager $(BIN)/demo $(API_SERVER) ## Run the quickstart on a throwaway control plane. MODEL=local or openai/NAME uses a real model.
	@exec $(BIN)/demo

.PHONY: dev
dev: $(BIN)/manager $(BIN)/dev $(API_SERVER) ## Keep a control plane and a manager running; source .dev/env to use them. Takes MANAGER_FLAGS.
	@exec $(BIN)/dev $(MANAGER_FLAGS)

##@ Development

.PHONY: build
build: ## Build the commands into bin/.
	go build -o $(BIN)/ ./cmd/...

# generate-into writes deepcopy methods, CRDs and the manager's role below the given root.
# The import path, unlike ./..., keeps controller-gen out of the tools' modules.
define generate-into
$(BIN)/controller-gen object crd:allowDangerousTypes=true paths=./api/... \
	output:object:dir=$(1)/api/v1alpha1 output:crd:dir=$(1)/config/crd/bases
go run ./hack/crds $(1)/config/crd/bases
$(BIN)/controller-gen rbac:roleName=offstage-manager paths=$(MODULE)/... output:rbac:dir=$(1)/config/rbac
endef

.PHONY: generate
generate: $(BIN)/controller-gen ## Generate deepcopy methods, CRDs and the manager's role.
	$(call generate-into,.)

.PHONY: verify
verify: $(BIN)/controller-gen ## Check that generated files and go.mod are current.
	rm -rf $(BIN)/_generated
	$(call generate-into,$(BIN)/_generated)
	for path in api/v1alpha1/zz_generated.deepcopy.go config/crd/bases config/rbac/role.yaml; do \
		diff -ru $$path $(BIN)/_generated/$$path || { echo "$$path is stale: run make generate"; exit 1; }; \
	done
	go mod tidy -diff

.PHONY: vet
vet: ## Run go vet.
	go vet $(PACKAGES)

.PHONY: lint
lint: $(BIN)/golangci-lint ## Run the linters on code and tests.
	$(BIN)/golangci-lint run --allow-serial-runners $(PACKAGES)

.PHONY: test
test: build assets node postgres $(BIN)/ginkgo $(BIN)/tally ## Run every suite but test/e2e. Takes PACKAGES and GINKGO_FLAGS.
	@rm -f $(BIN)/test-report.json
	@suites=$$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' $(PACKAGES) | grep -Ev "/test/(e2e|bench)"); \
	status=0; \
	$(BIN)/ginkgo -p --keep-going --randomize-all --timeout=35m --output-dir=$(BIN) --json-report=test-report.json \
		$(GINKGO_FLAGS) $$suites || status=$$?; \
	$(BIN)/tally $(BIN)/test-report.json; \
	exit $$status

# tested is not empty if PACKAGES takes in the suite of that name in test/.
tested = $(filter ./... ./test/... ./test/$(1) ./test/$(1)/%,$(PACKAGES))
test: $(if $(call tested,upgrade),released) $(if $(call tested,replicas),pgbouncer)

# Go knows best whether these are stale.
.PHONY: $(BIN)/manager $(BIN)/demo $(BIN)/dev $(BIN)/tally
$(BIN)/manager:
	go build -o $@ ./cmd/manager
$(BIN)/demo $(BIN)/dev $(BIN)/tally:
	go build -o $@ ./hack/$(@F)

##@ Dependencies

.PHONY: assets
assets: $(API_SERVER) ## Fetch etcd, kube-apiserver and kubectl, and print their directory.
	@echo $(KUBEBUILDER_ASSETS)

.PHONY: released
released: $(RELEASED)/bin/manager ## Build the last release's manager from the repository's history.

$(RELEASED)/bin/manager: | $(RELEASED)
	go build -C $(RELEASED) -buildvcs=false -o $@ ./cmd/manager

$(RELEASED):
	@git cat-file -e '$(RELEASED_COMMIT)^{commit}' 2>/dev/null || { \
		echo "The upgrade tests build the last release from commit $(RELEASED_COMMIT), which this checkout lacks."; \
		echo "In a shallow clone, run: git fetch --depth=1 origin $(RELEASED_COMMIT)"; \
		echo "Without git, unpack that commit's source into $@"; \
		exit 1; \
	} >&2
	rm -rf $@.partial && mkdir -p $@.partial
	git archive $(RELEASED_COMMIT) | tar -x -C $@.partial
	mv $@.partial $@

# Each tool has a module of its own, which keeps its dependencies out of ours.
TOOLS := $(patsubst hack/tools/%/go.mod,$(BIN)/%,$(wildcard hack/tools/*/go.mod))
$(TOOLS): $(BIN)/%: hack/tools/%/go.mod
	go build -C $(<D) -o $@ tool
	@touch $@

# The CLI must match the library that the suites import.
$(BIN)/ginkgo: go.mod
	go build -o $@ github.com/onsi/ginkgo/v2/ginkgo
	@touch $@

ifdef MICROMAMBA
CONDA_CREATE := $(MICROMAMBA) create --quiet --yes --override-channels --channel conda-forge --prefix
KUBERNETES := $(BIN)/conda/kubernetes-$(KUBERNETES_VERSION)
NODE := $(BIN)/conda/nodejs-$(NODE_VERSION)/bin/node
POSTGRES := $(BIN)/conda/postgresql-$(POSTGRES_VERSION)/bin/postgres
export PATH := $(dir $(NODE)):$(BIN)/postgres:$(PATH)

$(KUBERNETES)/bin/kube-apiserver:
	$(CONDA_CREATE) $(KUBERNETES) kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION)

# conda-forge's etcd is too old for this API server, so that one is built from source.
$(ENVTEST)/kube-apiserver: | $(KUBERNETES)/bin/kube-apiserver $(BIN)/etcd
	mkdir -p $(@D)
	ln -sf $(BIN)/etcd $(KUBERNETES)/bin/{kubectl,kube-apiserver} $(@D)

$(NODE):
	$(CONDA_CREATE) $(BIN)/conda/nodejs-$(NODE_VERSION) nodejs=$(NODE_VERSION)

# Only these go on PATH: the package brings a good many programs that are not its own.
$(POSTGRES):
	$(CONDA_CREATE) $(BIN)/conda/postgresql-$(POSTGRES_VERSION) postgresql=$(POSTGRES_VERSION)
$(BIN)/postgres/postgres: | $(POSTGRES)
	mkdir -p $(@D)
	ln -sf $(dir $(POSTGRES)){initdb,pg_dump,pg_restore,postgres} $(@D)

postgres: $(BIN)/postgres/postgres
else
# Debian keeps the server's programs off PATH.
export PATH := $(PATH):$(lastword $(wildcard /usr/lib/postgresql/*/bin))

postgres:
	@command -v initdb >/dev/null || { echo "The tests need PostgreSQL: install it, or install micromamba"; exit 1; }

# Not every patch release is published for envtest.
$(ENVTEST)/kube-apiserver: | $(BIN)/setup-envtest
	mkdir -p $(@D)
	fetched=$$($(BIN)/setup-envtest use $(basename $(KUBERNETES_VERSION)).x --print path); \
	ln -sf "$$fetched"/{etcd,kubectl,kube-apiserver} $(@D)
endif

.PHONY: postgres

# conda-forge has no PgBouncer. One that is installed comes first, and Debian keeps it in sbin.
export PATH := $(PATH):/usr/sbin:$(BIN)/pgbouncer

.PHONY: pgbouncer
pgbouncer:
	@command -v pgbouncer >/dev/null || hack/unpack.sh pgbouncer /usr/sbin/pgbouncer $(BIN)/pgbouncer

# Node and the npm packages that some suites run as real peers.
.PHONY: node
node: $(if $(wildcard test/node/package-lock.json),$(NODE) test/node/node_modules/.package-lock.json)

test/node/node_modules/.package-lock.json: test/node/package-lock.json | $(NODE)
	cd test/node && npm ci --ignore-scripts --no-audit --no-fund

include $(wildcard hack/*.mk)
