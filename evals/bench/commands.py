"""Fifty slash commands at once, while a large log is being diagnosed: is each acknowledged within Slack's 3 s?"""

import gzip
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.support.fake_slack import FakeSlack, as_request, shown
from tests.support.served import LOG, VERDICT, Server, wait_for

COMMANDS = 50
SLACK_WAITS_SECONDS = 3
LOG_MEGABYTES = 600


def large_log() -> bytes:
    """Error lines all through it keep a worker in Python, which is what competes with an acknowledgement."""
    lines = (
        f"[rank {n % 8}] {'ERROR request failed' if n % 20 == 0 else 'INFO decoded batch'} {n}\n" for n in range(10**5)
    )
    piece = "".join(lines).encode()
    return gzip.compress(piece, 1) * (LOG_MEGABYTES * 10**6 // len(piece)) + gzip.compress(LOG.encode())


def report(title: str, log: bytes, *, socket_mode: bool) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeSlack() as slack,
        Server(folder, slack.env(socket_mode=socket_mode)) as server,
    ):

        def acknowledgement_seconds(payload: dict) -> float:
            started = time.monotonic()
            if socket_mode:
                slack.push(payload)
            else:
                server.post("/slack", *as_request(payload)).raise_for_status()
            return time.monotonic() - started

        wait_for(lambda: slack.sockets or not socket_mode)
        mention = slack.mention("", files=[slack.file("server.log.gz", log)])
        acknowledgement_seconds(mention)
        wait_for(lambda: slack.downloads)
        time.sleep(1)  # past the download and into the diagnosis
        commands = [slack.command(LOG) for _ in range(COMMANDS)]
        with ThreadPoolExecutor(COMMANDS) as pool:
            seconds = list(pool.map(acknowledgement_seconds, commands))
        overlapped = not slack.answers(mention)
        wait_for(lambda: all(map(slack.answers, [*commands, mention])), seconds=600)
        right = sum(shown(slack.answers(payload)[0]).startswith(VERDICT) for payload in [*commands, mention])
    met = overlapped and right == COMMANDS + 1 and max(seconds) < SLACK_WAITS_SECONDS
    print(
        f"{title}: {COMMANDS} commands {'during' if overlapped else 'NOT ALL DURING'} the diagnosis of {LOG_MEGABYTES} "
        f"MB, acknowledged in {median(seconds):.2f} s at the median and {max(seconds):.2f} s at worst. "
        f"{right} of {COMMANDS + 1} answers right: {'met' if met else 'MISSED'}",
        flush=True,
    )
    return met


if __name__ == "__main__":
    log = large_log()
    sys.exit(not all([report("HTTP", log, socket_mode=False), report("Socket Mode", log, socket_mode=True)]))
