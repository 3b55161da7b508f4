"""Tests of the recall that docs/search.md states, with the default embedding model."""

import subprocess
import sys

from benchmarks.retrieval import rank_paraphrase, read_paraphrases
from sona_assets import Bench
from sona_assets.settings import Settings
from sona_assets_tests.conftest import DOWNLOAD_ENVIRONMENT
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.dagster import build_table

_DOWNLOAD_SCRIPT = """
import pathlib, sys
from sona_assets.retrieval.embedding_model import prepare_model
sys.exit(prepare_model(sys.argv[1], pathlib.Path(), is_offline=False).problem)"""


def test_the_source_of_most_paraphrases_is_in_the_first_five(real_data, home, monkeypatch):
    monkeypatch.delenv("SONA_EMBEDDING_MODEL")
    command = [sys.executable, "-c", _DOWNLOAD_SCRIPT, Settings().embedding_model]
    subprocess.run(command, env=DOWNLOAD_ENVIRONMENT, check=True)
    run_cli(home, "add", real_data / "sona", real_data / "arrival/sona-2026.txt")
    (home / "search.index").write_bytes(build_table(home, "embeddings"))
    sentences = build_table(home, "sentences")
    paraphrases = read_paraphrases(real_data, sentences[sentences.is_prose])
    bench = Bench(home)

    for names_speaker, min_recall in ((False, 0.65), (True, 0.8)):
        hits = [item.text in rank_paraphrase(bench, item, names_speaker) for item in paraphrases]
        assert sum(hits) >= min_recall * len(hits)
