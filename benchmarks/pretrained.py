"""Measure the stack's accuracy with frozen RoBERTa embeddings. Requires the extra `pretrained`."""

from benchmarks.harness import ResultRows, Workspace, build_command, measure_process, query_frame

_SETTINGS = """offline = true
features.roberta = {transformer = "sona_assets:Pretrained", params = {model = "FacebookAI/roberta-base"}}
grids.pretrained = ["views,views_roberta + none + stack"]
"""


def measure_pretrained(workspace: Workspace) -> ResultRows:
    for name, home in {
        "SONA": workspace.create_home("pretrained"),
        "The demo": workspace.create_us_home(1993),
    }.items():
        (home / "sona.toml").write_text(_SETTINGS)
        measure_process(build_command(home, "run", "--grid", "pretrained"))
        for row in query_frame(home, "from leaderboard where model = 'stack'").itertuples():
            yield name, row.experiment_id, row.protocol, f"{row.test_accuracy:.3f}"
