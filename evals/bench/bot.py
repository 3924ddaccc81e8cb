"""What one answer to an issue costs on a real repository, beside `diagnose --repo` on the same text.

Usage: python -m evals.bench.bot CHECKOUT
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from evals.bench.measure import installed, measure
from smtriage.files import find_files
from tests.support.fake_github import FakeGitHub

REPORT = "The server stops on a B300:\nRuntimeError: Unsupported SM version 103\n"


def main(checkout: Path) -> None:
    with FakeGitHub() as github, tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as empty:
        github.files = {path.relative_to(checkout): path.read_bytes() for path in find_files([checkout])}
        event, log = Path(scratch, "event.json"), Path(scratch, "report.log")
        event.write_text(json.dumps(github.open_issue("Crash", REPORT)))
        log.write_text(REPORT)
        os.environ.update(github.token_env, GITHUB_EVENT_NAME="issues", GITHUB_EVENT_PATH=str(event))
        peer = measure([installed("smtriage"), "diagnose", log, "--repo", checkout], statuses=[0])
        print(f"diagnose --repo, {len(github.files):,} files: {peer.cpu_seconds:.1f} s")
        for title, folder in {"with a checkout": checkout, "from an archive": empty}.items():
            with chdir(folder):
                seconds = measure([installed("smtriage"), "github"], statuses=[0]).cpu_seconds
            [comment] = github.bot_comments(1)
            assert "/blob/" in comment, f"the source was not searched:\n{comment}"
            print(f"an issue, {title}: {seconds:.1f} s, {seconds / peer.cpu_seconds:.1f} times that")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
