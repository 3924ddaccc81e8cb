#!/bin/sh
# llama.cpp, and a chat model small enough for tests, into .tools/. Needs micromamba.
set -eu
cd "$(dirname "$0")/.."
mkdir -p .tools/bin

[ -x .tools/llama/bin/llama-server ] || micromamba create -y -q -p "$PWD/.tools/llama" -c conda-forge 'llama.cpp=*=cpu*'
ln -sf ../llama/bin/llama-server .tools/bin/

if [ ! -f .tools/small-model.gguf ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    python3 -m venv "$scratch"
    "$scratch/bin/pip" install -q --disable-pip-version-check gguf huggingface_hub ml_dtypes safetensors
    "$scratch/bin/python" tools/convert_model.py HuggingFaceTB/SmolLM2-135M-Instruct "$scratch/half.gguf"
    .tools/llama/bin/llama-quantize "$scratch/half.gguf" "$scratch/small.gguf" Q8_0 >"$scratch/log" 2>&1 || {
        cat "$scratch/log"
        exit 1
    }
    mv "$scratch/small.gguf" .tools/small-model.gguf
fi
