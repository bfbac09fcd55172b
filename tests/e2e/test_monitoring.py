"""The metrics, the alerts and the dashboard, with a real Prometheus."""

import itertools
import json
import re
from urllib.parse import urlencode

import pytest
import yaml

from harness.client import Client
from harness.common import ROOT, events, stream, wait_until
from harness.programs import free_port, run, running

ALERTS = ROOT / "deploy/prometheus/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/grafana/seqd.json").read_text())
DEFAULTED = stream(steps={"n": "int64", "m": {"type": "int64", "default": 0}})


def exposition(server):
    return server.call("GET", "/metrics", listener="admin").body.decode()


def test_the_manual_lists_just_the_metrics_that_there_are(server):
    exposed = set(re.findall(r"^# TYPE (seqd_\w+)", exposition(server), re.MULTILINE))
    assert set(re.findall(r"`(seqd_\w+)", (ROOT / "docs/monitoring.md").read_text())) == exposed


def test_each_alert_has_a_runbook_entry_and_a_test_and_real_metrics(serve):
    entries = re.findall("^## (.*)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert entries == [rule["alert"] for rule in RULES]
    names = {series.split("{")[0] for series in serve(DEFAULTED).metrics()}
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
        assert rule["alert"] in ALERTS.with_name("alerts_test.yaml").read_text()
        assert set(re.findall(r"seqd_(?!kafka)\w+", rule["expr"])) <= names


@pytest.mark.systems
def test_the_alerts_fire_when_they_should():
    assert "SUCCESS" in run("promtool", "test", "rules", ALERTS.with_name("alerts_test.yaml"))


def dashboard_queries():
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"].replace("$__rate_interval", "1m")
            yield query.replace("$instance", ".+").replace("$stream", ".+")
    for variable in DASHBOARD["templating"]["list"][1:]:
        name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        yield f'{name}{{{label}!=""}}'


@pytest.mark.systems
def test_prometheus_scrapes_a_loaded_server_and_answers_every_dashboard_query(serve, tmp_path):
    server = serve(DEFAULTED)
    targets = [{"targets": [f"127.0.0.1:{server.ports['admin']}"]}]
    config = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "seqd", "static_configs": targets}],
    }
    (tmp_path / "prometheus.yaml").write_text(json.dumps(config))
    port, keys = free_port(), itertools.count()

    def has_data(query):
        server.post([*events(next(keys), range(100), end=True), {"id": "bad"}])
        with Client(port) as client:
            reply = client.call("GET", "/api/v1/query?" + urlencode({"query": query}))
        assert reply.status in (200, 503), reply.body
        results = reply.json["data"]["result"] if reply.status == 200 else []
        return any(result["value"][1] != "NaN" for result in results)

    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
    with running(
        "prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}", port=port, cwd=tmp_path
    ):
        for query in ["rate(seqd_events_accepted_total[1m]) > 0", *dashboard_queries()]:
            wait_until(lambda query=query: has_data(query), query)
        with Client(port) as client:
            (group,) = client.call("GET", "/api/v1/rules").json["data"]["groups"]
    assert [rule["name"] for rule in group["rules"] if rule["health"] == "err"] == []
    assert run("promtool", "check", "metrics", input=exposition(server)) == ""
