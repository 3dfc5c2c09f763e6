"""Has Prometheus scrape a running arena server, and evaluate every alert rule on it."""

import json
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from common import Json, expect, report, total

RULES = Path("fleet/alerts.yml").resolve()
SECONDS_OF_PLAY = 10
PATIENCE_S = 90


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(OSError):
            if holds():
                return
        time.sleep(0.2)
    raise SystemExit(f"after {PATIENCE_S} s it is still not so that {what}")


class Prometheus:
    def __init__(self, port: int) -> None:
        self.port = port

    def get(self, path: str) -> Json:
        with build_opener(ProxyHandler({})).open(
            f"http://127.0.0.1:{self.port}/api/v1/{path}", timeout=10
        ) as answer:
            data: Json = json.load(answer)["data"]
            return data

    def values(self, query: str) -> list[float]:
        series = self.get("query?" + urlencode({"query": query}))["result"]
        return [float(one["value"][1]) for one in series]

    def rules(self) -> dict[str, Json]:
        groups = self.get("rules")["groups"]
        return {rule["name"]: rule for group in groups for rule in group["rules"]}


def check(prometheus: Prometheus, game_port: int, capture: Path) -> None:
    wait_until("Prometheus scrapes", lambda: prometheus.values("up"))
    with running("arena_metrics", str(game_port), str(SECONDS_OF_PLAY), capture) as game:
        wait_until("a player is seen", lambda: prometheus.values("tickscope_connections") == [1])
        wait_until("loss alerts", lambda: prometheus.rules()["TickscopePacketLoss"]["alerts"])
        expect(
            "the game's last words", game.stdout and game.stdout.readline(), "The game is over.\n"
        )

        links = report("summary", capture)["connections"]
        for figure in ("packets", "bytes"):
            query = f"sum(tickscope_{figure}_total) == {total(links, figure, 'down', 'up')}"
            wait_until(query, partial(prometheus.values, query))

        rules = prometheus.rules()
        expect("rules", list(rules), re.findall(r"alert: (\w+)", RULES.read_text()))
        for name, rule in rules.items():
            expect(f"the health of {name}", rule["health"], "ok")
            # A rule on a misspelt series is healthy, and never fires.
            for series in re.findall(r"tickscope_\w+(?:\{.*?\})?", rule["query"]):
                expect(f"{series} is scraped", bool(prometheus.values(series)), True)
    print(f"Prometheus: {len(rules)} rules are healthy, and the counters are the summary's")


def main(folder: Path) -> None:
    game_port, own_port = free_ports()
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [
            {"job_name": "arena", "static_configs": [{"targets": [f"127.0.0.1:{game_port}"]}]}
        ],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with running(
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{own_port}",
        "--log.level=error",
    ):
        check(Prometheus(own_port), game_port, folder / "server.tickscope")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
