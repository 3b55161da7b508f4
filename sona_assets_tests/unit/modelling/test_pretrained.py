import json
import os
import pickle
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sona_assets import Pretrained, SonaError, offline
from sona_assets.modelling.worker_pool import WorkerPool
from sona_assets_tests.helpers.cli import build_command, query_rows
from sona_assets_tests.helpers.tiny_models import save_encoder


def test_only_new_sentences_are_encoded_and_a_served_copy_caches_nothing(tmp_path, monkeypatch):
    encoded_batches = []

    def encode(self, texts):
        encoded_batches.append(texts)
        return np.array([[len(text), 1] for text in texts])

    monkeypatch.setattr(Pretrained, "encode", encode)
    Pretrained("any", cache_folder=tmp_path).transform(["a", "bb", "a"])
    encoder = Pretrained("any", cache_folder=tmp_path)

    assert encoder.transform(["bb", "ccc", "a"])[:, 0].tolist() == [2, 3, 1]
    assert encoded_batches == [["a", "bb"], ["ccc"]]
    pickle.loads(pickle.dumps(encoder)).transform(["private"])
    assert len(list(tmp_path.rglob("*.npz"))) == 2


def delete_tokenizer(directory):
    for file in directory.glob("tokenizer*"):
        file.unlink()


def truncate_weights(directory):
    os.truncate(directory / "model.safetensors", 20_000)


def delete_layer(directory):
    from safetensors.torch import load_file, save_file

    tensors = load_file(directory / "model.safetensors")
    remaining = {name: tensor.clone() for name, tensor in tensors.items() if "layer.1." not in name}
    save_file(remaining, directory / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("corrupt", [delete_tokenizer, truncate_weights, delete_layer])
def test_an_incomplete_model_is_an_error_and_caches_nothing(corrupt, tmp_path):
    texts = save_encoder(tmp_path / "model")
    corrupt(tmp_path / "model")

    with pytest.raises(SonaError, match="incomplete or damaged"):
        Pretrained(str(tmp_path / "model"), cache_folder=tmp_path / "cache").fit_transform(texts)

    assert not (tmp_path / "cache").exists()


def test_vectors_are_cached_by_revision_and_fit_pins_the_revision(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--island--bert"
    (repository / "refs").mkdir(parents=True)
    encoders, vectors = [], []
    for seed, commit in enumerate(["a" * 40, "b" * 40]):
        texts = save_encoder(repository / "snapshots" / commit, seed)
        (repository / "refs/main").write_text(commit)
        encoders.append(Pretrained("island/bert", cache_folder=tmp_path / "cache"))
        vectors.append(encoders[-1].fit_transform(texts))

    assert [encoder.revision_ for encoder in encoders] == ["a" * 40, "b" * 40]
    assert not np.allclose(*vectors, atol=0.01)
    assert_allclose(pickle.loads(pickle.dumps(encoders[0])).transform(texts), vectors[0], atol=0.01)


def is_worker_offline(workers):
    ((_, future),) = workers.run_jobs([(None, offline.is_offline)])
    return future.result()


@pytest.mark.parametrize("worker_count", [1, 2])
def test_workers_inherit_the_runs_offline_setting(worker_count, monkeypatch):
    monkeypatch.delenv("SONA_OFFLINE")
    monkeypatch.setattr(offline, "_REGISTERED_HOMES", set())
    with WorkerPool(worker_count, None) as workers:
        with offline.set_offline(True):
            assert is_worker_offline(workers)
        assert not is_worker_offline(workers)


def test_an_offline_run_requests_no_model(mutable_home, site, tmp_path):
    pytest.importorskip("transformers", reason="the extra `pretrained` is not installed")
    (mutable_home / "nested.py").write_text(
        "from sklearn.linear_model import RidgeClassifier\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sona_assets import Pretrained\n"
        "def make(): return make_pipeline(Pretrained('island/nested'), RidgeClassifier())"
    )
    (mutable_home / "sona.toml").write_text(
        """workers = 2
        features.bert = {transformer = "sona_assets:Pretrained", params = {model = "island/bert"}}
        models.nested.estimator = "nested:make"
        grids.mine = ["bert + none + logistic", "text + none + nested"]"""
    )
    environment = os.environ | {"HF_ENDPOINT": site.url, "HF_HOME": str(tmp_path / "hub")}

    run = subprocess.run(
        build_command(mutable_home, "run", "--offline", "--grid", "mine"),
        env=environment,
        capture_output=True,
        text=True,
    )

    assert site.requests == []
    for model in ("island/bert", "island/nested"):
        assert f"{model}: it is not on this machine, and sona is offline" in run.stderr


def test_an_encoder_from_a_directory_is_usable_as_a_stack_view(mutable_home, tmp_path):
    directory = tmp_path / "model"
    texts = save_encoder(directory)
    encoder = Pretrained(str(directory))
    assert_allclose(encoder.transform(texts[:1]), encoder.transform(texts)[:1], atol=0.01)

    (mutable_home / "sona.toml").write_text(
        f"""workers = 1
        features.bert = {{transformer = "sona_assets:Pretrained", params = {{model = '{directory}'}}}}
        grids.mine = ["views_bert + none + stack", "bert + none + logistic"]"""
    )
    run = subprocess.run(
        build_command(mutable_home, "run", "--grid", "mine"), capture_output=True, text=True, check=True
    )

    assert "leaked" not in run.stderr
    assert (
        len(query_rows(mutable_home, "from leaderboard where features like '%bert' and test_accuracy > 0.75"))
        == 6
    )
    versions = json.loads(query_rows(mutable_home, "from this_run")[0]["versions"])
    assert versions[str(directory)] == encoder.fit(texts).revision_
