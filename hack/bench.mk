##@ Benchmarks

BENCH ?= Link|Floor|Speed|AISDK|Width|Scale|Queue|Replicas

.PHONY: bench
bench: $(BIN)/manager assets postgres ## Measure the real manager. Takes BENCH (a pattern; Soak adds ten minutes, and Console needs Chromium), OBJECT_DELAY, DATABASE=postgres and with it LATENCY.
	go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h

.PHONY: bench-lists
bench-lists: postgres ## Time the console's lists on both databases. Takes RUNS (50000).
	go test ./internal/store -run '^$$' -bench Lists -benchtime 20x -timeout 1h

FUZZ_TIME ?= 30s

# By default Go may spend a whole minute shrinking each input that finds new code.
.PHONY: fuzz
fuzz: ## Fuzz each parser for FUZZ_TIME. Takes FUZZ_FLAGS. make test runs only their seeds.
	git grep -oE '^func Fuzz[A-Za-z0-9]+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 20x $(FUZZ_FLAGS); \
	done
