"""Run a command in a process forked from a server that has preloaded the slow imports."""

import multiprocessing
import os
import resource
import signal

import pytest

from sona_assets.cli import main

# Each of pytest's workers would start a server of its own.
shares_the_fork_server = pytest.mark.xdist_group("forking")


def start_command(home, *arguments, stderr=os.devnull, limits=()):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["sona_assets.defs.launcher", "sona_assets.monitoring.evidently_adapter", __name__]
    )
    argv = ["--home", str(home), *map(str, arguments)]
    process = context.Process(target=_run_command, args=(argv, stderr, dict(limits)))
    process.start()
    return process


def wait_for_exit(process):
    process.join()
    return process.exitcode


def _run_command(argv, stderr, limits):
    os.dup2(os.open(stderr, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for limit_type, limit in limits.items():
        resource.setrlimit(limit_type, (limit, limit))
    main(argv)
