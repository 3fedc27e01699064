# The specs of triggers take alerts from Debian's Alertmanager. One that is installed comes first.
export PATH := $(PATH):$(BIN)/alertmanager

test: $(if $(call tested,triggers),alertmanager)

.PHONY: alertmanager
alertmanager:
	@command -v prometheus-alertmanager >/dev/null || \
		hack/unpack.sh prometheus-alertmanager /usr/bin/prometheus-alertmanager $(BIN)/alertmanager
