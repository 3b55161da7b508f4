import os
import shutil
import signal

import pytest

from sona_assets_tests.helpers.cli import find_free_port, get_scores, run_cli, wait_until
from sona_assets_tests.helpers.processes import shares_the_fork_server, start_command, wait_for_exit

distributed = pytest.importorskip("distributed")
SETTINGS = """grid = "mine"
finalists = 1
workers = 1
models.mine = {estimator = "my_models:Mine"}
[grids]
mine = ["views + none + stack", "bag_1000 + smote + mine,xgboost"]
"""


@shares_the_fork_server
def test_a_cluster_that_loses_a_worker_gives_the_local_leaderboard(mutable_home, tmp_path):
    (mutable_home / "sona.toml").write_text(SETTINGS)
    (mutable_home / "my_models.py").write_text("from sklearn.svm import SVC\nclass Mine(SVC): pass")
    local_home = shutil.copytree(mutable_home, tmp_path / "local")
    run_cli(local_home, "run")

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        process_ids = client.run(os.getpid)
        run = start_command(mutable_home, "run", "--scheduler", cluster.scheduler_address)
        busy_workers = wait_until(lambda: [worker for worker, tasks in client.processing().items() if tasks])
        os.kill(process_ids[busy_workers[0]], signal.SIGKILL)

        assert wait_for_exit(run) == 0
    assert get_scores(mutable_home) == get_scores(local_home)


def test_unreachable_scheduler_is_named_in_the_error(mutable_home):
    address = f"tcp://127.0.0.1:{find_free_port()}"
    (mutable_home / "sona.toml").write_text("seed = 1")

    assert (
        f"No Dask scheduler responds at {address}"
        in run_cli(mutable_home, "run", "--scheduler", address, expect_success=False).output
    )
