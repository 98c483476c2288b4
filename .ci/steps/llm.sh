# Serve a real, tiny language model on loopback with llama.cpp from conda-forge.
command -v micromamba >/dev/null || { echo "Install micromamba to run the language model." >&2; exit 1; }
micromamba create --yes --quiet --prefix "$SCRATCH/llama" --channel conda-forge "llama.cpp=*=cpu*"
.venv/bin/python .ci/to_gguf.py "$SCRATCH/smollm2.gguf"
llm_port=$(.venv/bin/python -c "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])")
# This build has no fast instructions for 16-bit floats, so attention is much faster in 32 bits.
"$SCRATCH/llama/bin/llama-server" --model "$SCRATCH/smollm2.gguf" --host 127.0.0.1 --port "$llm_port" \
  --flash-attn off --cache-type-k f32 --cache-type-v f32 \
  --ctx-size 8192 --parallel 1 --threads 1 >"$SCRATCH/llama.log" 2>&1 &
CLEAN_UP+=("kill $!")
curl --silent --fail --retry 60 --retry-delay 1 --retry-all-errors --noproxy '*' \
  "http://127.0.0.1:$llm_port/health" >/dev/null || { cat "$SCRATCH/llama.log"; exit 1; }
export WEAKSPOT_TEST_LLM_URL="http://127.0.0.1:$llm_port/v1"
