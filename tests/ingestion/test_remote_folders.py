"""Drop folders at a URL, against a real S3 server on loopback."""

import logging

import boto3
import pytest
from moto.server import ThreadedMotoServer

from support.warehouses import units, xlindy
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import load_settings

SECRET = "not-to-be-stored"


def csv(north):
    return f"Region,Units\nNorth,{north}\nSouth,7\n".encode()


@pytest.fixture
def server(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    variables = {"ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "DEFAULT_REGION": "us-east-1"}
    variables |= {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": SECRET, "EC2_METADATA_DISABLED": "true"}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    storage._file_system.cache_clear()
    yield server
    server.stop()


def test_objects_land_and_unchanged_ones_are_not_downloaded(server, db, quick_settings, caplog):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="reports")
    for key, content in {"in/": b"", "in/a.csv": csv(1), "in/jan/b #1?.csv": csv(2), "other/c.csv": csv(3)}.items():
        s3.put_object(Bucket="reports", Key=key, Body=content)
    run = xlindy("ingest", "s3://reports/in/", "--db", db, "--workers", "1")
    assert (run.returncode, units(db, "a.csv"), units(db, "jan/b #1?.csv")) == (0, 8, 9), run.stderr

    s3.put_object(Bucket="reports", Key="in/a.csv", Body=csv(5))
    caplog.clear()
    with caplog.at_level(logging.INFO, "werkzeug"):
        ingest(["s3://reports/in"], quick_settings)
    assert units(db, "a.csv") == 12
    assert ("GET /reports/in/a.csv" in caplog.text, "GET /reports/in/jan/b" in caplog.text) == (True, False)
    assert not any(SECRET.encode() in file.read_bytes() for file in db.parent.rglob("*") if file.is_file())

    for key in "in/", "in/a.csv", "in/jan/b #1?.csv":
        s3.delete_object(Bucket="reports", Key=key)
    assert ingest(["s3://reports/in"], quick_settings) == []
    s3.delete_object(Bucket="reports", Key="other/c.csv")
    s3.delete_bucket(Bucket="reports")
    with pytest.raises(XlindyError, match="s3://reports/in"):
        ingest(["s3://reports/in"], quick_settings)


def test_a_listing_of_several_pages_is_whole(server, quick_settings):
    from moto.s3.models import s3_backends

    boto3.client("s3").create_bucket(Bucket="many")
    for number in range(1050):
        s3_backends["123456789012"]["aws"].put_object("many", f"{number}.csv", b"a")
    assert len(find_changes(["s3://many"], quick_settings).jobs) == 1050


def test_a_password_in_the_url_is_refused_and_not_repeated(quick_settings):
    with pytest.raises(UsageError, match="holds a credential") as refusal:
        find_changes([f"sftp://ann:{SECRET}@127.0.0.1:9/in"], quick_settings)
    assert SECRET not in str(refusal.value)


def test_the_setting_keeps_a_url_as_it_is():
    assert load_settings(drop_folder="s3://reports/in").drop_folder == "s3://reports/in"
