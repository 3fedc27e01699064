# The proxy's specs run tinyproxy, with nss_wrapper to give it names that nobody else resolves.
test: tinyproxy

.PHONY: tinyproxy
tinyproxy:
	@command -v tinyproxy >/dev/null && [[ -z $$(LD_PRELOAD=libnss_wrapper.so env true 2>&1) ]] && exit; \
	if ((EUID != 0)) || ! command -v apt-get >/dev/null; then \
		echo "Without tinyproxy and nss_wrapper, the specs that need a real proxy are skipped"; exit; \
	fi; \
	echo "Installing tinyproxy"; \
	apt-get update --quiet=2; \
	DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends tinyproxy-bin libnss-wrapper >/dev/null
