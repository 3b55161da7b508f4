"""Small language models with random weights, whose vocabulary is that of the synthetic speeches."""

import pytest

from sona_assets_tests.helpers import synthetic_corpus

_END_TOKEN = "<|endoftext|>"
_ARCHITECTURE_OPTIONS = {
    "gpt2": {"n_positions": 128},
    "llama": {"intermediate_size": 64, "max_position_embeddings": 128},
    # Its logits are scaled after the output embeddings.
    "granite": {"intermediate_size": 64, "logits_scaling": 8.0},
}


def save_language_model(directory, architecture="gpt2", seed=0):
    """Save a model of three layers to `directory`, and return that path as a string."""
    pytest.importorskip("peft", reason="the extra `pretrained` is not installed")
    import transformers

    texts = [text for name in synthetic_corpus.STYLES for text in synthetic_corpus.make_sentences(name, 0)]
    tokenizer = transformers.GPT2Tokenizer(vocab={_END_TOKEN: 0}, merges=[])
    tokenizer = tokenizer.train_new_from_iterator(texts, 600, show_progress=False)
    tokenizer.save_pretrained(directory)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        initializer_range=0.2,
        bos_token_id=0,
        eos_token_id=0,
        **_ARCHITECTURE_OPTIONS[architecture],
    )
    transformers.set_seed(seed)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    return str(directory)


def save_encoder(directory, seed=0):
    """Save a small random BERT for the synthetic speeches, and return sentences from them."""
    transformers = pytest.importorskip("transformers", reason="the extra `pretrained` is not installed")
    texts = synthetic_corpus.make_sentences("Quill", 0) + synthetic_corpus.make_sentences("Tarn", 0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(" ".join(texts).lower().split()))]
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    transformers.set_seed(seed)
    network = transformers.BertModel(transformers.BertConfig(vocab_size=len(words) + 1, **sizes))
    network.save_pretrained(directory)
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(
        directory
    )
    return texts


def save_base_models(directory):
    """Save a language model and an encoder under `directory`, and return them as parameters."""
    model = save_language_model(directory / "model")
    save_encoder(directory / "encoder")
    return {"model": model, "encoder": str(directory / "encoder")}
