REGISTRY ?= localhost/offstage
TAG ?= dev
ARCH ?= $(shell go env GOARCH)
IMAGES := $(CURDIR)/dist/images

##@ Pods

.PHONY: images
images: $(IMAGES)/manager.tar $(IMAGES)/shim.tar ## Build the images into dist/images. Takes REGISTRY, TAG, ARCH and PUSH=true.

.PHONY: $(BIN)/images $(IMAGES)/manager.tar $(IMAGES)/shim.tar $(IMAGES)/bare.tar $(IMAGES)/released.tar
$(BIN)/images:
	go build -C hack/images -o $@ .

# go-image makes an image, named as the target is, whose one program is the Go package in a directory.
# The second argument holds flags of hack/images, and the third those of go build.
define go-image
@mkdir -p $(@D)
GOOS=linux GOARCH=$(ARCH) go build -C $(1) $(3) -ldflags='-s -w' -o $(BIN)/rootfs/$(basename $(@F))/ .
$(BIN)/images -arch=$(ARCH) -entrypoint=/$(notdir $(1)) -user=65532:65532 -push=$(or $(PUSH),false) $(2) \
	$(BIN)/rootfs/$(basename $(@F)) $(REGISTRY)/$(basename $(@F)):$(TAG) $@
endef

$(IMAGES)/manager.tar: $(BIN)/images
	$(call go-image,./cmd/manager,-ca-certificates)
$(IMAGES)/shim.tar: $(BIN)/images
	$(call go-image,./cmd/shim)
$(IMAGES)/bare.tar: $(BIN)/images
	$(call go-image,./test/e2e/bare)
$(IMAGES)/released.tar: $(BIN)/images | $(RELEASED)
	$(call go-image,$(RELEASED)/cmd/manager,-ca-certificates,-buildvcs=false)

.PHONY: e2e-images
e2e-images: images $(IMAGES)/bare.tar $(IMAGES)/released.tar ## Build the images that test-e2e needs in a cluster. Takes what images does.

E2E_ENV := OFFSTAGE_E2E_REGISTRY=$(REGISTRY) OFFSTAGE_E2E_TAG=$(TAG)

ifeq ($(E2E_CLUSTER),current)
IN_CLUSTER = OFFSTAGE_E2E_HOST=$(or $(E2E_HOST),$(error set E2E_HOST to the IP address at which pods reach this machine)) $(E2E_ENV) PATH="$$PATH:$(BIN)"
E2E_NEEDS := assets
else ifeq ($(E2E_CLUSTER),)
IN_CLUSTER = $(E2E_ENV) PATH="$(KUBEBUILDER_ASSETS):$(BIN):$(if $(KUBERNETES),$(KUBERNETES)/bin:)$$PATH" \
	hack/node/run.sh $(addprefix -i $(IMAGES)/,manager.tar shim.tar bare.tar released.tar busybox.tar pause.tar)
E2E_NEEDS := assets e2e-images node-images $(if $(KUBERNETES),$(KUBERNETES)/bin/kube-apiserver)
else
$(error E2E_CLUSTER must be empty, for a throwaway node, or "current")
endif

# The suites are built ahead, because the node's network has no way out to fetch modules.
E2E_SUITES := $(BIN)/e2e/podrunner.test $(BIN)/e2e/manager.test $(BIN)/e2e/chart.test
.PHONY: $(E2E_SUITES)
$(E2E_SUITES):
	go test -c -o $@ ./test/e2e/$(basename $(@F))

.PHONY: test-e2e
test-e2e: $(E2E_SUITES) build $(BIN)/ginkgo $(E2E_NEEDS) | $(RELEASED) ## Test pod tools on a throwaway node, as root. Takes GINKGO_FLAGS and E2E_CLUSTER.
	$(IN_CLUSTER) $(BIN)/ginkgo --procs=6 --keep-going --randomize-all --timeout=20m --label-filter='!benchmark' $(GINKGO_FLAGS) $(E2E_SUITES)

.PHONY: bench-pods
bench-pods: $(BIN)/e2e/manager.test $(BIN)/manager $(BIN)/ginkgo $(E2E_NEEDS) ## Time cold and warm pod tasks beside a plain Job. Takes what test-e2e does.
	$(IN_CLUSTER) $(BIN)/ginkgo --fail-on-empty --label-filter=benchmark $(GINKGO_FLAGS) $<

.PHONY: node-shell
node-shell: $(E2E_NEEDS) ## Open a shell beside a throwaway node, as root.
	$(IN_CLUSTER) bash

# The node pulls nothing, so the system's static BusyBox stands in for two public images.
.PHONY: node-images
node-images: $(BIN)/images
	hack/node/install.sh
	@rm -rf $(BIN)/rootfs/busybox && mkdir -p $(BIN)/rootfs/busybox/bin $(IMAGES)
	cd $(BIN)/rootfs/busybox/bin && cp "$$(command -v busybox)" . && for name in $$(./busybox --list | grep -vx busybox); do ln -s busybox "$$name"; done
	$(BIN)/images $(BIN)/rootfs/busybox docker.io/library/busybox:1.37 $(IMAGES)/busybox.tar
	$(BIN)/images -entrypoint='/bin/sleep inf' $(BIN)/rootfs/busybox localhost/pause:dev $(IMAGES)/pause.tar
