import json
import os
import subprocess
import sys

import pytest

from sona_assets.retrieval.embedding_model import check_model
from sona_assets.retrieval.model_files import MODEL_FILE_NAMES
from sona_assets_tests.helpers.embedding_model import write_model

_COMMIT = "ab" * 20
_PREPARE_SCRIPT = """
import json, pathlib, sys
from sona_assets.retrieval.embedding_model import prepare_model
print(json.dumps(vars(prepare_model(sys.argv[1], pathlib.Path(), sys.argv[2] == "offline"))))"""


@pytest.fixture
def model_directory(tmp_path):
    return write_model(tmp_path / "model", ["The ferry will sail."])


@pytest.fixture
def prepare_from_hub(site, model_directory, tmp_path):
    """A function that prepares a model from a loopback hub. The hub's client reads its URL on import."""
    for name in MODEL_FILE_NAMES:
        for revision in ("main", _COMMIT):
            response = (200, {"X-Repo-Commit": _COMMIT}, (model_directory / name).read_bytes())
            site.pages[f"/quill/tiny/resolve/{revision}/{name}"] = response
    environment = os.environ | {"HF_ENDPOINT": site.url, "HF_HUB_CACHE": str(tmp_path / "hub")}
    environment["HF_HUB_ETAG_TIMEOUT"] = str(10**9)  # more than a socket accepts

    def prepare_in_subprocess(mode, name="quill/tiny"):
        site.requests.clear()
        command = [sys.executable, "-c", _PREPARE_SCRIPT, name, mode]
        return json.loads(subprocess.check_output(command, env=environment))

    return prepare_in_subprocess


def test_a_model_is_downloaded_once_and_again_if_damaged(prepare_from_hub, site, tmp_path):
    status = prepare_from_hub("offline")
    assert (status["revision"], status["is_error"], site.requests) == (None, False, [])

    assert prepare_from_hub("online")["revision"] == _COMMIT
    assert (prepare_from_hub("online")["revision"], site.requests) == (_COMMIT, [])

    next(tmp_path.glob("hub/*/snapshots/*/model.safetensors")).write_bytes(b"truncated")
    status = prepare_from_hub("offline")
    assert (status["revision"], status["is_error"], site.requests) == (None, True, [])
    assert prepare_from_hub("online")["revision"] == _COMMIT


def test_the_default_model_is_requested_at_a_pinned_commit(prepare_from_hub, site):
    status = prepare_from_hub("online", "minishlab/potion-base-8M")

    assert "could not be downloaded" in status["problem"]
    assert status["is_error"]
    (path,) = {path for path, *_ in site.requests}  # and so no telemetry
    assert len(path.split("/")[4]) == len(_COMMIT)


@pytest.mark.parametrize("file_name", MODEL_FILE_NAMES)
@pytest.mark.parametrize("damage", ["delete", "truncate"])
def test_a_damaged_directory_gives_a_message(model_directory, file_name, damage):
    file = model_directory / file_name
    file.unlink() if damage == "delete" else file.write_bytes(file.read_bytes()[:10])
    status = check_model("model", model_directory.parent, is_offline=True)

    assert (status.revision, status.is_error) == (None, True)
    assert str(model_directory) in status.problem


def test_the_revision_of_a_directory_follows_its_content(model_directory):
    first_revision = check_model(str(model_directory), model_directory, is_offline=True).revision
    write_model(model_directory, ["The ferry will sail."], seed=1)

    assert check_model(str(model_directory), model_directory, is_offline=True).revision not in (
        None,
        first_revision,
    )
