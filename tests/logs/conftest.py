import pytest

from smtriage.files import Document
from smtriage.logs import LogSet, read_environment, read_logs

ANCHORS = ("no kernel image", "not supported", "only SM", "ptxas fatal")


@pytest.fixture
def read(hardware):
    """The logs in these inputs, and the notices."""

    def read(*inputs, **options):
        with LogSet(inputs) as sources:
            return read_logs(sources, ANCHORS, hardware, **options), sources.notices

    return read


@pytest.fixture
def log_of(read):
    def log_of(content, **options):
        data = content if isinstance(content, bytes) else content.encode()
        [log], _ = read(Document("job.log", data), **options)
        return log

    return log_of


@pytest.fixture
def environment_of(log_of, hardware):
    """With the line that holds `failure` as the one that failed."""

    def environment_of(text, failure=None):
        log = log_of(text)
        line = next(line for line in log.lines if failure in line.text) if failure else None
        return read_environment([log], hardware, line)

    return environment_of


@pytest.fixture
def chatter():
    """So many lines of a healthy server."""

    def chatter(count):
        return "".join(f"INFO 06-30 10:00:00 [loggers.py:9] Running: {n % 97} reqs, {n} tokens\n" for n in range(count))

    return chatter
