"""A client for the GraphQL requests that Dagster's UI sends."""

import httpx2

from sona_assets_tests.helpers.cli import wait_until

LOCATION = "sona_assets.definitions"
_LAUNCH_RESULT = """{__typename ... on LaunchRunSuccess {run {runId}} ... on PythonError {message}
    ... on RunConfigValidationInvalid {errors {message}}}"""


class DagsterClient:
    def __init__(self, url):
        self.url = url

    def query(self, query, **variables):
        response = httpx2.post(
            f"{self.url}/graphql", json={"query": query, "variables": variables}, timeout=90
        )
        assert "errors" not in response.json(), response.text
        return response.json()["data"]

    def launch(self, assets=None, job="__ASSET_JOB", location=LOCATION, **config):
        """Return the result of launching `assets`, or all of `job`, with `config` for the resource `home`."""
        selector = {"repositoryLocationName": location, "repositoryName": "__repository__", "jobName": job}
        if assets:
            selector["assetSelection"] = [{"path": name.split("/")} for name in assets]
        run_config = {"resources": {"home": {"config": config}}} if config else {}
        mutation = f"mutation($p: ExecutionParams!) {{launchRun(executionParams: $p) {_LAUNCH_RESULT}}}"
        return self.query(mutation, p={"selector": selector, "runConfigData": run_config})["launchRun"]

    def reexecute_from_failure(self, run_id):
        mutation = f"""mutation($p: ReexecutionParams!) {{
            launchRunReexecution(reexecutionParams: $p) {_LAUNCH_RESULT}}}"""
        parameters = {"parentRunId": run_id, "strategy": "FROM_FAILURE"}
        return self.query(mutation, p=parameters)["launchRunReexecution"]

    def list_runs(self):
        """Return the runs, oldest first."""
        query = "{runsOrError {... on Runs {results {runId jobName status runConfig}}}}"
        return self.query(query)["runsOrError"]["results"][::-1]

    def get_status(self, run_id):
        return next(run["status"] for run in self.list_runs() if run["runId"] == run_id)

    def wait_for_run(self, launch_result):
        """Wait for the run in `launch_result` to finish, and return its status."""
        assert "run" in launch_result, launch_result
        run_id = launch_result["run"]["runId"]
        wait_until(lambda: self.get_status(run_id) in ("SUCCESS", "FAILURE"), 300)
        return self.get_status(run_id)

    def list_assets(self, group):
        nodes = self.query("{assetNodes {assetKey {path} groupName}}")["assetNodes"]
        return ["/".join(node["assetKey"]["path"]) for node in nodes if node["groupName"] == group]

    def list_unsynced(self):
        """Return the assets that are stale or were never materialised."""
        nodes = self.query("{assetNodes {assetKey {path} staleStatus}}")["assetNodes"]
        return {"/".join(node["assetKey"]["path"]) for node in nodes if node["staleStatus"] != "FRESH"}

    def list_unsuccessful_checks(self):
        query = """{assetNodes {assetChecksOrError {... on AssetChecks {
            checks {name executionForLatestMaterialization {status}}}}}}"""
        checks = [
            check
            for node in self.query(query)["assetNodes"]
            for check in node["assetChecksOrError"]["checks"]
        ]
        assert checks
        return {
            check["name"]
            for check in checks
            if check["executionForLatestMaterialization"] != {"status": "SUCCEEDED"}
        }

    def list_tick_statuses(self, sensor):
        query = """query($s: SensorSelector!) {sensorOrError(sensorSelector: $s) {
            ... on Sensor {sensorState {ticks(limit: 100) {status}}}}}"""
        selector = {
            "repositoryLocationName": LOCATION,
            "repositoryName": "__repository__",
            "sensorName": sensor,
        }
        return {
            tick["status"] for tick in self.query(query, s=selector)["sensorOrError"]["sensorState"]["ticks"]
        }
