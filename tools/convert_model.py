"""Write a SmolLM2 model from Hugging Face as GGUF, without PyTorch: convert_model.py REPOSITORY OUTPUT"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy
import safetensors
from huggingface_hub import snapshot_download

# The model's own template drops tools, so the file carries ours.
TEMPLATE = Path(__file__).with_name("chat-with-tools.jinja")


def add_shape(writer, config):
    for key, add in {
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }.items():
        add(config[key])


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    numbers = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in numbers])
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else gguf.TokenType.NORMAL for n in numbers])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.chat_template = TEMPLATE.read_text()
    special.add_to_gguf(writer)


def add_weights(writer, folder, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        weights = numpy.frombuffer(tensor["data"], ml_dtypes.bfloat16).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Within a head, Hugging Face rotates row i with row i + half; llama.cpp rotates neighbours.
            head, row = divmod(numpy.arange(len(weights)), head_size)
            weights = weights[head * head_size + row // 2 + row % 2 * (head_size // 2)]
        precision = numpy.float16 if weights.ndim > 1 else numpy.float32
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", weights.astype(precision))


def convert(repository, output):
    folder = Path(snapshot_download(repository, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, config["model_type"])
    add_shape(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
