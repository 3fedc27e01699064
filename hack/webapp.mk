WEBAPP := examples/webapp

##@ Examples

test: $(if $(call tested,manual),$(WEBAPP)/dist/main.js)

.PHONY: webapp
webapp: node $(WEBAPP)/dist/main.js ## Serve examples/webapp against make dev, after source .dev/env. Takes PORT.
	@go build -o $(BIN)/webapp ./hack/webapp
	@exec $(BIN)/webapp

$(WEBAPP)/dist/main.js: $(WEBAPP)/node_modules/.package-lock.json $(wildcard $(WEBAPP)/src/* $(WEBAPP)/public/*)
	cd $(WEBAPP) && npm run --silent build

$(WEBAPP)/node_modules/.package-lock.json: $(WEBAPP)/package-lock.json | $(NODE)
	cd $(WEBAPP) && npm ci --ignore-scripts --no-audit --no-fund
