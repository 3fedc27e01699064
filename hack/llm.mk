##@ A real model

LLM := $(BIN)/llm
LLM_FLAGS ?=

.PHONY: test-llm $(BIN)/test-llm
test-llm: $(BIN)/manager $(BIN)/test-llm $(API_SERVER) ## Count how a real model copes with background tasks. Takes MODEL, LLM_FLAGS and LLM_THREADS.
	@MODEL=$(or $(MODEL),local) exec $(BIN)/test-llm $(LLM_FLAGS)

test-llm: $(if $(filter-out local,$(MODEL)),,$(LLM)/model.gguf)
demo dev: $(if $(filter local,$(MODEL)),$(LLM)/model.gguf)

$(BIN)/test-llm:
	go build -o $@ ./hack/llm

$(LLM)/env/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "A local model needs micromamba, to install llama.cpp." >&2; exit 1; }
	micromamba create -q -y -p $(LLM)/env -c conda-forge 'llama.cpp=*=cpu*'

# The smaller models of the family do not call tools.
$(LLM)/model.gguf: | $(LLM)/env/bin/llama-server
	python3 -m venv $(LLM)/python
	$(LLM)/python/bin/pip install -q gguf huggingface_hub ml_dtypes safetensors
	$(LLM)/python/bin/python hack/llm/convert.py HuggingFaceTB/SmolLM2-1.7B-Instruct $@.f16
	$(LLM)/env/bin/llama-quantize $@.f16 $@.part Q4_0 1 2>$(LLM)/quantize.log
	rm $@.f16
	mv $@.part $@
