"""The real server, over HTTP on loopback."""

import http.client
import json
import time
from urllib.parse import urlsplit

import duckdb
import pytest

from support.review import freight, ingest, review_server, stored_boxes
from support.sheets import write_xlsx
from support.warehouses import analyst, query, xlindy

FIX = {"tables": [{"range": "A3:D6"}]}


class Client:
    def __init__(self, url, folder):
        self.host, self.folder, self.db = urlsplit(url).netloc, folder, folder / "xlindy.duckdb"

    def send(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=120)
        headers = {"content-type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        with connection.getresponse() as response:
            answer = response.status, response.read().decode(), response.headers
        connection.close()
        return answer

    def call(self, name, status=200, /, **body):
        answer = self.send("POST", f"/api/{name}", body)
        assert answer[0] == status, answer[1]
        return json.loads(answer[1])

    def open(self, search):
        sheet = self.call("open", sheet=self.call("sheets", search=search)["rows"][0]["sheet"])
        return {"sheet": sheet["id"], "version": sheet["version"]}

    def wait_for(self, state):
        for _ in range(1200):
            if (status := self.call("queue")["status"])["state"] in (state, "failed"):
                break
            time.sleep(0.1)
        assert status["state"] == state, status
        return status


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    with review_server(folder) as url:
        client = Client(url, folder)
        client.before_the_warehouse = client.send("GET", "/")[0], client.call("queue")["hasWarehouse"]
        write_xlsx(folder / "drop" / "january.xlsx", freight("January", 3))
        (folder / "drop" / "risky.csv").write_text("Name,Units\n=cmd(),1\n@x,2\nplain,3\n")
        ingest(folder)
        yield client


def test_it_starts_before_the_warehouse_exists(client):
    assert client.before_the_warehouse == (200, False)


def test_a_taken_port_is_a_clear_error(client):
    result = xlindy("review", "--port", client.host.split(":")[1], cwd=client.folder)
    assert (result.returncode, "--port" in result.stderr) == (2, True)


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example:80", "other.example@localhost", ""])
def test_a_foreign_host_header_is_refused(client, host):
    assert client.send("GET", "/", host=host)[0] == 403
    assert client.send("POST", "/api/queue", {}, host=host)[0] == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"content_type": "text/plain"}, 415),
    ],
)
def test_a_cross_site_write_is_refused(client, headers, status):
    before = sorted(client.folder.rglob("*.toml"))
    assert client.send("POST", "/api/save", {**client.open("january"), "markup": FIX}, **headers)[0] == status
    assert sorted(client.folder.rglob("*.toml")) == before


@pytest.mark.parametrize(
    "call", ["acknowledge", "withdraw", "approve_all", "make_feed", "add_header", "set_counts", "set_period"]
)
def test_every_write_is_behind_the_guard(client, call):
    assert client.send("POST", f"/api/{call}", {}, origin="https://other.example")[0] == 403


@pytest.mark.parametrize("name", ["../sales", "a/b", ".hidden", "", "sales.toml", "sales\n"])
def test_a_feeds_name_is_a_plain_word(client, name):
    text = 'files = ["*"]\n[columns.name]\nheaders = ["Name"]\ntype = "VARCHAR"\n'
    assert "A feed's name" in client.call("make_feed", 400, name=name, text=text)["error"]
    assert not [file for file in client.folder.rglob("*.toml") if "corrections" not in file.parts]


def test_only_an_acknowledgement_can_be_withdrawn(client):
    client.call("withdraw", 400, problems=["../sheet-january"])


@pytest.mark.parametrize(
    "path", ["/static/../app.py", "/static/%2e%2e/app.py", "/static/__init__.py", "/xlindy.duckdb"]
)
def test_only_the_pages_own_files_are_served(client, path):
    assert client.send("GET", path)[0] == 404


def test_the_page_may_load_nothing_from_elsewhere(client):
    policy = client.send("GET", "/")[2]["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    "method",
    [
        {"detector": "os:getcwd"},
        {"options": {"rac": {"model": "elsewhere"}}},
        {"options": {"rac": {"max_inner_gap": "../elsewhere"}}},
        {"model": "elsewhere"},
    ],
)
def test_options_from_the_page_are_numbers_and_switches_only(client, method):
    method = {"classifier": "rules", "detector": "rac"} | method
    assert client.call("preview", 400, **client.open("january"), method=method)["error"]


@pytest.mark.parametrize("body", [[], {"search": 1}, {"count": -1}, {"search": "\ud800"}])
def test_a_malformed_request_is_a_400(client, body):
    assert client.send("POST", "/api/queue", body)[0] == 400


def test_unknown_and_outdated_sheets_are_told_apart(client):
    client.call("open", 404, workbook="' OR 1=1 --")
    assert "has changed" in client.call("standing", 409, **client.open("january") | {"version": "older"})["error"]


def test_downloaded_text_cannot_become_a_formula(client):
    _, text, _ = client.send("POST", "/api/csv", {**client.open("risky"), "table": 0})
    assert [line.split(",")[0] for line in text.splitlines()] == ["name", "'=cmd()", "'@x", "plain"]


def test_data_outside_every_table_is_not_saved(client):
    markup = FIX | {"labels": [{"range": "A8", "label": "data"}]}
    assert "lies in no table" in client.call("save", 400, **client.open("january"), markup=markup)["error"]


def test_no_lock_is_held_between_requests(client):
    client.call("preview", **client.open("january"))
    with duckdb.connect(str(client.db)) as con:
        assert con.execute("SELECT count(*) FROM workbooks").fetchall() == [(2,)]


def test_a_save_waits_for_a_locked_warehouse_and_its_removal_undoes_it(client):
    january = client.open("january")
    client.wait_for("idle")
    with analyst(client.db, read_only=False) as holder:
        client.call("save", **january, markup=FIX, approve=True)
        assert str(holder.pid) in client.wait_for("waiting")["message"]
    client.wait_for("done")
    assert stored_boxes(client.db, "january.xlsx") == ["A3:D6"]
    assert query(client.db, "SELECT scope, len(sheet_ids) FROM corrections ORDER BY 1") == [
        ("approval", 1),
        ("sheet", 1),
    ]
    assert client.call("sheets", search="january")["rows"][0]["isApproved"]

    client.call("remove", **january, scope="sheet")
    client.wait_for("done")
    assert stored_boxes(client.db, "january.xlsx") == ["A3:D8"]
    assert query(client.db, "FROM corrections") == []
