import csv
import re
from io import StringIO

import pytest

from sona_assets import limits
from sona_assets.web.table_groups import OTHER_GROUP, group_tables
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import create_web_client, get_rows, query_rows
from sona_assets_tests.helpers.sample_homes import MARKUP_SENTENCE

pytestmark = pytest.mark.xdist_group("web")
QUILL_SENTENCE = "We shall fund the ferry for all of our people."


@pytest.fixture(scope="module")
def client(markup_home):
    return create_web_client(markup_home)


def test_model_stays_confident_with_a_two_speech_speaker(markup_home):
    assert get_rows(markup_home, "predict", QUILL_SENTENCE)[0]["is_confident"]


def test_the_api_returns_what_the_command_prints(markup_home, client):
    for texts in ([QUILL_SENTENCE, "Yes."], synthetic_corpus.make_sentences("Tarn", 0, 25)):
        assert client.post("/api/predict", json={"texts": texts}).json() == get_rows(
            markup_home, "predict", *texts
        )
    assert "/api/predict" in client.get("/openapi.json").json()["paths"]
    assert client.get("/api/health").json() == {"status": "ok", "has_model": True}


@pytest.mark.parametrize(
    ("request_options", "status"),
    [
        ({"json": {"texts": []}}, 422),
        ({"json": {"texts": [" "]}}, 422),
        ({"json": {"texts": "one"}}, 422),
        ({"json": {"texts": ["a"] * (limits.MAX_REQUEST_TEXTS + 1)}}, 422),
        ({"content": b'{"texts": ["a \\ud800"]}', "headers": {"Content-Type": "application/json"}}, 422),
        ({"content": b" " * (limits.MAX_REQUEST_BYTES + 1)}, 413),
        ({"content": iter([b" " * limits.MB] * 11)}, 413),
        ({"json": {"texts": ["a"]}, "headers": {"Host": "attacker.example"}}, 400),
        ({"json": {"texts": ["a"]}, "headers": {"Origin": "https://attacker.example"}}, 403),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused(request_options, status, client):
    assert client.post("/api/predict", **request_options).status_code == status


def test_empty_home_returns_503_with_a_remedy(tmp_path):
    client = create_web_client(tmp_path / "empty")

    responses = client.get("/"), client.post("/api/predict", json={"texts": ["a"]})

    assert [(response.status_code, "sona run" in response.text) for response in responses] == [
        (503, True)
    ] * 2


@pytest.mark.parametrize("path", ["/data/sentences.csv", "/search.csv?q=lanterns"])
def test_csv_downloads_escape_formulas(path, client):
    table = csv.DictReader(StringIO(client.get(path).content.decode("utf-8-sig")))

    assert f"'{MARKUP_SENTENCE}" in [row["text"] for row in table]


@pytest.mark.parametrize(
    "path", ["/data/x;drop.csv", "/speeches/x.html", "/drift/..%2findex.html", "/uploads/%2e%2e/"]
)
def test_unknown_path_returns_404(path, client):
    assert client.get(path).status_code == 404


def test_only_the_promises_page_allows_a_script_and_only_by_hash(client):
    policies = [client.get(path).headers["Content-Security-Policy"] for path in ("/promises.html", "/")]

    assert re.search(r"; script-src 'sha256-[\w+/=]+'$", policies[0])
    assert "script-src" not in policies[1]


def test_promises_page_and_speech_pages_link_to_checklists(markup_home, client):
    speech_ids = [row["speech_id"] for row in query_rows(markup_home, "select speech_id from speeches")]

    linked_ids = re.findall(r'href="promises/([^"]+)\.html"', client.get("/promises.html").text)

    assert sorted(linked_ids) == sorted(speech_ids)
    assert f'href="../promises/{speech_ids[0]}.html"' in client.get(f"/speeches/{speech_ids[0]}.html").text


def test_every_chart_has_a_table_of_values(client):
    page = client.get("/").text

    assert page.count("Table of values") == page.count('<div class="chart ') > 4


def test_data_page_lists_every_built_in_table_once_in_a_named_group(markup_home, client):
    page = client.get("/data").text
    table_names = [row["name"] for row in query_rows(markup_home, "show tables")]

    assert sorted(re.findall(r'href="data/(\w+)\.csv"', page)) == sorted(table_names)
    assert "Commitments and promises</h2>" in page
    assert OTHER_GROUP not in page


def test_a_user_defined_table_is_in_the_last_group():
    custom, assessments = {"table_name": "ferry_counts"}, {"table_name": "assessments"}

    groups = group_tables([custom, assessments])

    assert list(groups.items()) == [("Commitments and promises", [assessments]), (OTHER_GROUP, [custom])]


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "limit"), [("/upload", limits.MAX_UPLOAD_BYTES), ("/predict", limits.MAX_REQUEST_BYTES)]
)
def test_oversize_form_gets_a_page_that_names_the_limit(path, limit, is_chunked, client):
    content = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + bytes(limit)
    headers = {"Content-Type": "multipart/form-data; boundary=b"}

    response = client.post(path, content=iter([content]) if is_chunked else content, headers=headers)

    assert response.status_code == 413
    assert f"larger than the limit of {limit // limits.MB} MB" in response.text
    assert ('type="file"' in response.text) == (path == "/upload")
