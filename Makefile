IMAGE ?= chandler:$(shell sed -n 's/^appVersion: //p' charts/chandler/Chart.yaml)
# docker, podman or buildah
BUILDER ?= docker

TARGET := $(or $(CARGO_TARGET_DIR),target)
BIN := $(TARGET)/debug
override HELM = $$($(BIN)/testbed tool helm)
unexport HELM
MUSL = $(shell uname -m)-unknown-linux-musl
# Only one section of the benchmark needs that build.
WITH_MUSL = $(if $(findstring --only,$(ARGS)),$(findstring musl,$(ARGS)),yes)

# The control planes of the tests save CPU: they collect garbage less often, have no idle threads that spin and,
# where the kernel allows it, do not interrupt each other for every message. Those of the benchmark keep the defaults.
BATCH = $(shell chrt --batch 0 true 2>/dev/null && echo chrt --batch 0)
TEST = GOGC=$${GOGC:-300} GOMAXPROCS=$${GOMAXPROCS:-1} RUST_TEST_THREADS=$${CHANDLER_FLEETS:-3} $(BATCH) cargo test --locked --workspace

.PHONY: help build demo screenshots test test-unit test-eso test-node test-upgrade test-oldest soak bench lint lint-go deny generate check-generated image image-prebuilt check-all static check-image check-release check-install rust-version

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile

build: ## Build the operator, unoptimised, and the testbed
	cargo build --locked --workspace --bin chandler --bin testbed

demo: build ## Show Chandler at work on three local control planes; KEEP=1 leaves them up
	@$(BIN)/testbed demo --operator $(BIN)/chandler $(if $(filter-out 0,$(KEEP)),--keep)

screenshots: build ## Picture each page of the web view in target/screenshots, and renew the manual's
	$(BIN)/testbed demo --operator $(BIN)/chandler --screenshots $(TARGET)/screenshots
	cp $(TARGET)/screenshots/fleet-light.png $(TARGET)/screenshots/broken-path-light.png docs/images/

test: ## Run every test but those of test-eso, test-node and test-upgrade; ONLY=word runs those with that word in their name
	$(TEST) --no-fail-fast -- --skip real_eso:: --skip real_node:: --skip upgrade:: $(ONLY)

test-unit: ## Run the tests that need no API server
	cargo test --locked --workspace --lib --bins -- $(ONLY)

test-eso: build ## Run the tests against the real External Secrets Operator; installs Go and builds ESO if need be
	$(BIN)/testbed eso
	$(TEST) --test it -- real_eso::

# The sandbox has no network, so the programs are fetched first.
test-node: build ## Run the image and its workloads under real kubelets; needs root or sudo, containerd and buildah
	for tool in etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl helm kustomize; do \
		$(BIN)/testbed tool $$tool >/dev/null || exit; done
	$(BIN)/testbed oidc >/dev/null
	$(TEST) --config "target.'cfg(unix)'.runner = ['$(CURDIR)/hack/node-sandbox.sh']" --test it -- real_node:: --nocapture

test-upgrade: build ## Build the released operators, and have today's take a fleet over from each
	hack/build-released.sh $(TARGET)
	$(TEST) --test it -- upgrade::

test-oldest: ## Run the tests of the main job, also with the real ESO, on the oldest supported Kubernetes
	CHANDLER_KUBERNETES_VERSION=1.30.3 $(TEST) --test it -- \
		supply:: refresh:: access:: drift:: eso:: validation::

bench: ## Measure a release build against its targets; ARGS=--help lists the sections and sizes
	cargo build --locked --release --bin chandler
	cargo build --locked --profile floor --package bench
	$(if $(WITH_MUSL),rustup target add $(MUSL) && CC_$(subst -,_,$(MUSL))=musl-gcc cargo build --locked --release --target $(MUSL) --bin chandler)
	ulimit -n "$$(ulimit -H -n)"; $(TARGET)/floor/bench --operator $(TARGET)/release/chandler \
		--musl-operator $(TARGET)/$(MUSL)/release/chandler --json $(TARGET)/bench.json $(ARGS)

soak: ## Kill the operator after every write of the crash tests, not only a sample; then watch its memory over an hour of edits
	CHANDLER_SOAK=1 $(TEST) --test it -- faults::crashes rollouts::crashes rotations::crashes --nocapture
	$(MAKE) bench ARGS="--only soak $(ARGS)"

lint: build ## Run rustfmt, clippy, shellcheck, actionlint and helm lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run hack/*.sh
	"$$($(BIN)/testbed tool actionlint)" .github/workflows/*.yaml config/github/*.yaml
	"$(HELM)" lint --strict charts/chandler

lint-go: build ## Run gofmt and go vet on the testbed's Go programs
	go=$$($(BIN)/testbed tool go) && \
		test -z "$$("$$("$$go" env GOROOT)/bin/gofmt" -l testbed | tee -a /dev/stderr)" && \
		for module in testbed/*/go.mod; do CGO_ENABLED=0 "$$go" -C "$${module%/*}" vet -trimpath . || exit; done

deny: build ## Check the dependencies' licences, bans and sources
	"$$($(BIN)/testbed tool cargo-deny)" --locked check licenses bans sources

generate: build ## Rewrite crds/, the chart's copy of it, config/generated/ and docs/api.md
	hack/generate.sh $(BIN)

check-generated: build ## Fail if a generated file is stale
	hack/generate.sh $(BIN) --check

image: ## Build IMAGE from source, inside a container
	$(BUILDER) build --tag $(IMAGE) .

image-prebuilt: build ## Build IMAGE from a binary compiled on this machine; pulls no base image
	hack/stage-image.sh $(TARGET)/image release $(BIN)/testbed
	$(BUILDER) build --file Dockerfile --target prebuilt --tag $(IMAGE) $(TARGET)/image

check-all: check-image check-release check-install test-oldest ## Run the slow checks: of packaging, and on the oldest Kubernetes

static: build
	hack/stage-image.sh $(TARGET)/image dev $(BIN)/testbed

check-image: static ## Package an unoptimised binary and run the image with buildah
	hack/check-image.sh $(TARGET)/image $(BIN)/testbed

check-release: static ## Package a release from an unoptimised binary and inspect it; publishes nothing
	HELM="$(HELM)" hack/check-release.sh $(TARGET)/image/chandler

check-install: static ## Install from Git and from a release's archive, and run the demo with each outside the checkout
	hack/check-install.sh $(TARGET) $(TARGET)/image/chandler

rust-version: ## Print the Rust version that the workflows build with
	@sed -n 's/^rust-version = "\(.*\)"$$/\1/p' Cargo.toml
