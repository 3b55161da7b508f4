"""Find, download, verify and load the files of a pretrained encoder or language model."""

import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from sona_assets.errors import SonaError
from sona_assets.file_tracking import fingerprint_file
from sona_assets.offline import is_offline
from sona_assets.runtime import enable_gc_at_exit
from sona_assets.settings import Settings
from sona_assets.versioning import compute_digest

# An embedding matrix can be padded past the vocabulary, by a few per cent.
_MIN_VOCABULARY_FRACTION = 0.95
_PROBE_TOKEN_COUNT = 200
# A token from inside a word does not survive a round trip. Without its merges, no token of a BPE does.
_MIN_ROUND_TRIP_FRACTION = 0.05
# A fast tokenizer cannot be shared between threads.
TOKENIZER_LOCK = Lock()


class Encoder(NamedTuple):
    tokenizer: Any
    network: Any


def find_revision(model: str, revision: str | None = None) -> str | None:
    """Return the commit of a hub model's local copy, or a digest of a directory; None if it is absent."""
    if not (directory := _find_directory(model, revision)):
        return None
    if Path(model).is_dir():
        return compute_digest(
            [(file.name, fingerprint_file(file)) for file in sorted(directory.glob("[!.]*"))]
        )
    return directory.name


def list_directory_revisions(settings: Settings) -> list[str | None]:
    """Return the revision of each directory that `settings` gives to the model "language_models".

    A model from the hub keeps its revision, but a directory's files may be replaced.
    """
    config = settings.models.get("language_models")
    values = [*config.params.values(), *chain(*(config.search or {}).values())] if config else []
    names = [value for value in values if value and isinstance(value, str)]
    return [find_revision(name) for name in names if Path(name).is_dir()]


def list_revisions(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield the name and revision of each model that a `Pretrained` entry of `settings` has used."""
    for entry in settings.features.values():
        if entry.transformer and entry.transformer.endswith(":Pretrained"):
            for model in (entry.search or {}).get("model", [entry.params.get("model")]):
                if revision := find_revision(str(model), entry.params.get("revision")):
                    yield str(model), revision


def load_encoder(model: str, revision: str | None, layer: int | None) -> Encoder:
    """Load `model` at `revision`, truncated to `layer`."""
    return _load_or_download(model, revision, _read_encoder, layer)


def select_device() -> str:
    import torch  # an optional extra

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def load_language_model(model: str, revision: str | None) -> tuple[Any, Any]:
    """Return the tokenizer and the network of the causal language model `model` at `revision`."""
    return _load_or_download(model, revision, _read_language_model)


def _load_or_download(model: str, revision: str | None, read: Callable[..., Any], *arguments: Any) -> Any:
    """Return `read(source, *arguments)` for `model`. Download a missing or incomplete copy unless offline."""
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise SonaError("A pretrained model needs the extra: pip install '.[pretrained]'") from error
    enable_gc_at_exit()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    cause = "it is not on this machine"
    if directory := _find_directory(model, revision):
        try:
            return _load_from_directory(directory, find_revision(model, revision), read, *arguments)
        except SonaError:
            raise
        except Exception as error:  # each file format has its own exception class
            cause = f"its files are incomplete or damaged ({_summarise_error(error)})"
    if Path(model).is_dir() or Path(model).is_absolute():
        raise SonaError(f"Cannot load {model}: {cause}. Save the model and its tokenizer there again")
    if is_offline():
        raise SonaError(f"Cannot load {model}: {cause}, and sona is offline. Run once online to download it")
    try:
        return read(model, *arguments, revision=revision or "main")
    except SonaError:
        raise
    except Exception as error:
        # The hub's client fetches the files that are missing, but reuses a damaged one.
        remedy = f" If this persists, delete {directory.parents[1]}" if directory else ""
        raise SonaError(f"Cannot download {model}: {_summarise_error(error)}.{remedy}") from error


def _summarise_error(error: Exception) -> str:
    return textwrap.shorten(str(error), 120).rstrip(".")


def _find_directory(model: str, revision: str | None) -> Path | None:
    if Path(model).is_dir():
        return Path(model)
    with suppress(ImportError, ValueError):  # load_encoder reports a missing extra or an invalid name
        from huggingface_hub import try_to_load_from_cache

        if isinstance(config := try_to_load_from_cache(model, "config.json", revision=revision), str):
            return Path(config).parent
    return None


@lru_cache(maxsize=3)
def _load_from_directory(
    directory: Path, revision: str | None, read: Callable[..., Any], *arguments: Any
) -> Any:
    """Load the model in `directory` without network access. `revision` is only a memoisation key."""
    return read(str(directory), *arguments, local_files_only=True)


def _read_encoder(source: str, layer: int | None, **options: Any) -> Encoder:
    import transformers

    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False, **options)
    layer = math.ceil(2 * config.num_hidden_layers / 3) if layer is None else layer
    if not 0 < layer <= config.num_hidden_layers:
        raise SonaError(f"The model has the layers 1 to {config.num_hidden_layers}, and no layer {layer}")
    config.num_hidden_layers = layer
    return Encoder(*_read_network(transformers.AutoModel, source, config, **options))


def _read_language_model(source: str, **options: Any) -> tuple[Any, Any]:
    import transformers

    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False, **options)
    return _read_network(transformers.AutoModelForCausalLM, source, config, **options)


def _read_network(model_class: Any, source: str, config: Any, **options: Any) -> tuple[Any, Any]:
    """Return the tokenizer and the network of `source`. Raise ValueError if its files are inconsistent."""
    import transformers

    options["trust_remote_code"] = False
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    network, loading_info = model_class.from_pretrained(
        source, config=config, dtype="float32", output_loading_info=True, **options
    )
    # transformers fills a missing tensor with random numbers. The pooler is never used.
    if missing := [name for name in loading_info["missing_keys"] if "pooler" not in name]:
        raise ValueError(f"the weights are missing {min(missing)}")
    _verify_tokenizer(tokenizer, network.get_input_embeddings().weight.shape[0])
    return tokenizer, network.eval()


def _verify_tokenizer(tokenizer: Any, embedding_count: int) -> None:
    """Raise ValueError if the vocabulary of `tokenizer` is missing, which transformers does not report."""
    if not _MIN_VOCABULARY_FRACTION * embedding_count <= len(tokenizer) <= embedding_count:
        raise ValueError(f"the tokenizer has {len(tokenizer):,} tokens, and the weights {embedding_count:,}")
    token_ids = range(0, len(tokenizer), math.ceil(len(tokenizer) / _PROBE_TOKEN_COUNT))
    texts = {token_id: tokenizer.decode([token_id]) for token_id in token_ids}
    round_trips = [
        token_id in tokenizer(text)["input_ids"]
        for token_id, text in texts.items()
        if len(text.strip()) > 1 and text.strip().isalpha()
    ]
    if sum(round_trips) < _MIN_ROUND_TRIP_FRACTION * len(round_trips):
        raise ValueError("the tokenizer does not produce the tokens of its vocabulary")
