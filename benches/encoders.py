"""Text encoders in transformers, as the reference and the peer.

python encoders.py MODEL        # embeds the JSON list of texts on standard input
python encoders.py --make FOLDER  # writes the tiny random models of txguard-model's tests
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer, processors

TEXTS = ["transfer: Moves tokens to a recipient.", "swap exact tokens " * 30, "Ünknown ✓", "a"]


def embed(model: str, texts: list[str]) -> dict[str, Any]:
    """The mean of each text's last hidden states, one text at a time, and the seconds for all."""
    network = transformers.AutoModel.from_pretrained(model).eval()
    local = Path(model) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(local)) if local.exists() else Tokenizer.from_pretrained(model)
    offset = 2 if network.config.model_type == "roberta" else 0
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(128, network.config.max_position_embeddings - offset))
    times = []
    with torch.inference_mode():
        for _ in range(2):
            start = time.perf_counter()
            states = [network(torch.tensor([tokenizer.encode(text).ids])).last_hidden_state for text in texts]
            times.append(time.perf_counter() - start)
    return {"texts": texts, "vectors": [state[0].mean(0).tolist() for state in states], "seconds": min(times)}


def make(folder: Path) -> None:
    """A BERT in safetensors, and a RoBERTa in the older format that CodeBERT comes in."""
    torch.manual_seed(0)
    pieces, pairs = BertWordPieceTokenizer(), ByteLevelBPETokenizer()
    pieces.train_from_iterator(TEXTS[:2], vocab_size=60, min_frequency=1)
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    pairs.train_from_iterator(TEXTS[:2], vocab_size=280, min_frequency=1, special_tokens=["<s>", "<pad>", "</s>"])
    pairs.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    for name, tokenizer in (("bert", pieces), ("roberta", pairs)):
        config = transformers.AutoConfig.for_model(
            name,
            vocab_size=tokenizer.get_vocab_size(),
            hidden_size=8,
            intermediate_size=12,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=40,
        )
        network = transformers.AutoModel.from_config(config)
        for part, parameter in network.named_parameters():
            torch.nn.init.normal_(
                parameter, mean=float("LayerNorm.weight" in part), std=0.05 if "bias" in part else 0.3
            )
        network.save_pretrained(folder / name)
        tokenizer.save(str(folder / name / "tokenizer.json"), pretty=False)
        reference = embed(str(folder / name), TEXTS)
        (folder / name / "reference.json").write_text(json.dumps([reference["texts"], reference["vectors"]]))
        if name == "roberta":
            (folder / name / "model.safetensors").unlink()
            torch.save(network.state_dict(), folder / name / "pytorch_model.bin", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1] == "--make":
        make(Path(sys.argv[2]))
    else:
        json.dump(embed(sys.argv[1], json.load(sys.stdin)), sys.stdout)
