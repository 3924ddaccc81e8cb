import json

from tests.support.diagnosing import EXAMPLES


def test_list_and_show(smtriage):
    listing = smtriage("playbooks", "list", "--playbooks", EXAMPLES / "playbooks").stdout
    assert "triton-bundled-ptxas" in listing
    name = next(line.split()[0] for line in listing.splitlines() if "Attention asserts" in line)
    shown = smtriage("playbooks", "show", name, "--playbooks", EXAMPLES / "playbooks")
    assert "B300 is sm_103" in shown.stdout
    assert "corrected" in shown.stderr


def test_a_draft_matches_the_next_such_failure(smtriage, write):
    failure = "[rank{0}]: KeeperError: lease {0}17 on /mnt/store{0} is held by a retired keeper\nKilled\n"
    write("team/lease.md", smtriage("playbooks", "new", "-", stdin=failure.format(1)).stdout)
    done = smtriage("diagnose", "-", "--playbooks", "team", "--format", "json", stdin=failure.format(2))
    assert json.loads(done.stdout)["playbook"] == "lease"


def test_nothing_is_drafted_from_a_healthy_log(smtriage):
    done = smtriage("playbooks", "new", EXAMPLES / "logs/healthy-b300.log")
    assert (done.returncode, done.stdout) == (2, "")
