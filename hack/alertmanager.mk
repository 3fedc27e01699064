# The specs of triggers take alerts from Debian's Alertmanager. One that is installed comes first.
# Debian's build reads its templates from one fixed directory, so even an unpacked one takes root.
ALERTMANAGER_DATA := /usr/share/prometheus/alertmanager
export PATH := $(PATH):$(BIN)/alertmanager

test: $(if $(call tested,triggers),alertmanager)

.PHONY: alertmanager
alertmanager:
	@command -v prometheus-alertmanager >/dev/null && [[ -f $(ALERTMANAGER_DATA)/default.tmpl ]] && exit; \
	if ((EUID != 0)) || ! command -v apt-get >/dev/null; then \
		echo "Without prometheus-alertmanager, the spec that needs a real Alertmanager is skipped"; exit; \
	fi; \
	echo "Fetching prometheus-alertmanager"; \
	hack/unpack.sh prometheus-alertmanager /usr/bin/prometheus-alertmanager $(BIN)/alertmanager; \
	install -D -m 644 -t $(ALERTMANAGER_DATA) $(BIN)/alertmanager/root$(ALERTMANAGER_DATA)/*.tmpl
