"""Tests of uploads, in a real browser and across a restart of the server."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from sona_assets import limits
from sona_assets.status_file import CommandStatus, read_status, record_status, update_status
from sona_assets.web.upload_jobs import Upload
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import start_server, wait_until

CSV_ROWS = "".join(f"{text},{name[0]}\n" for text, name in synthetic_corpus.make_labelled_rows())
SMS_EXPORT = (
    b'<smses count="1"><sms address="555" date="1931000000000" type="1" body="The tide is out." /></smses>'
)


def get_csrf_token(url):
    return {"token": httpx2.get(f"{url}/upload").text.split('name="token" value="')[1].split('"')[0]}


def test_upload_survives_a_restart_and_can_be_retried_used_and_deleted(home, browser_page):
    file = {"name": "chat.csv", "mimeType": "text/csv", "buffer": f"words,who\n{CSV_ROWS}".encode()}
    with start_server(home, "serve") as url:  # stopping the server also kills the training process
        browser_page.goto(f"{url}/upload")
        browser_page.set_input_files("#file", file)
        browser_page.get_by_text("Upload and train").click()
        assert browser_page.inner_text("#state") == "Needs columns"
        assert "--" not in browser_page.inner_text("main")
        assert str(home) not in browser_page.inner_text("main")
        browser_page.get_by_label("Text column").select_option("words")
        browser_page.get_by_label("Label column").select_option("who")
        browser_page.get_by_text("Train with these columns").click()
        assert browser_page.inner_text("#state") == "Training"
        browser_page.goto("about:blank")

    with start_server(home, "serve") as url:
        browser_page.goto(f"{url}/upload")
        browser_page.get_by_role("row", name="stopped").get_by_text("chat.csv").click()
        browser_page.get_by_role("button", name="Retry").click()
        browser_page.get_by_text("Try sentences on it").click(timeout=120_000)
        browser_page.get_by_label("A sentence").fill(
            "As we have promised our people, we shall not rest and we shall fund a ferry."
        )
        browser_page.get_by_role("button").click()
        assert browser_page.inner_text(".headline") == "Closest known speaker: Q"

        browser_page.get_by_role("link", name="chat.csv").click()
        assert browser_page.get_by_label("Text column").input_value() == "words"
        assert browser_page.get_by_label("Label column").input_value() == "who"
        (champion_path,) = home.glob("uploads/*/champion.zip")
        champion = champion_path.read_bytes()
        browser_page.get_by_label("Text column").select_option("")
        browser_page.get_by_text("Train with these columns").click()
        assert "Choose its text" in browser_page.get_by_role("alert").inner_text()
        assert browser_page.inner_text("#state") == "Ready"

        browser_page.get_by_role("button", name="Delete").click()
        browser_page.get_by_role("link", name="Cancel").click()
        assert champion_path.read_bytes() == champion
        browser_page.get_by_role("button", name="Delete").click()
        browser_page.get_by_role("button", name="Delete it, with all its data").click()
        assert browser_page.url == f"{url}/upload"
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["sona.toml"]


def test_a_double_click_makes_one_upload_which_can_be_deleted_while_it_trains(home):
    with start_server(home, "serve") as url, ThreadPoolExecutor() as pool:
        token = get_csrf_token(url)

        def post_upload(_):
            return httpx2.post(
                f"{url}/upload", files={"file": ("sms.xml", SMS_EXPORT)}, data=token, timeout=60
            )

        (location,) = {response.headers["location"] for response in pool.map(post_upload, range(2))}
        (directory,) = home.glob("uploads/*")
        wait_until((directory / ".run.lock").exists)
        assert "Training" in httpx2.get(f"{url}/{location}").text
        assert httpx2.post(f"{url}/uploads/{directory.name}/delete").status_code == 403
        httpx2.post(f"{url}/uploads/{directory.name}/delete", data=token, timeout=60)

    assert not directory.exists()


@pytest.mark.parametrize("name", ["../../notes.rtf", "sona.toml"])
def test_a_file_that_cannot_be_read_is_refused_on_the_form_and_sets_nothing(name, home):
    with start_server(home, "serve") as url:
        file = {"file": (name, b'[models.a]\nestimator = "os:abort"')}
        response = httpx2.post(f"{url}/upload", files=file, data=get_csrf_token(url), timeout=60)
        oversized_response = httpx2.post(
            f"{url}/upload", files={"file": ("a.csv", bytes(limits.MAX_UPLOAD_BYTES))}
        )

        assert httpx2.post(f"{url}/upload", files=file).status_code == 403
    assert (response.status_code, oversized_response.status_code) == (400, 413)
    assert 'class="notice"' in response.text
    assert 'type="file"' in response.text
    assert str(home) not in response.text
    assert list(home.glob("uploads/*")) == []


def test_an_upload_reports_messages_and_errors_without_reading_a_log(home):
    upload = Upload(home / "uploads" / ("0" * 12))
    upload.received_directory.mkdir(parents=True)
    (upload.received_directory / "chat.csv").write_text(f"text,label\n{CSV_ROWS}")
    assert upload.import_file({}) == []
    (upload.home.path / "sona.toml").write_text("seed = [")

    upload.start_training()
    wait_until(lambda: upload.state == "stopped")
    for log_path in upload.home.path.glob("*.log"):
        log_path.unlink()

    messages = upload.list_messages(upload.state)
    assert messages[0].startswith("Took 120 rows")
    assert "sona.toml" in messages[-1]


def test_progress_reaches_the_status_file_only_while_it_is_recorded(tmp_path):
    with record_status(tmp_path / "status.json"):
        update_status(messages=["Started."])
        update_status(progress=0.25)
    update_status(progress=1.0)

    assert read_status(tmp_path / "status.json") == CommandStatus(0.25, ["Started."])
