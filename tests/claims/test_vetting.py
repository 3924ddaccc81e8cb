import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.claims import CASE_FILES
from evals.scoring import read_cases
from smtriage.claims import check_document, vet
from smtriage.edits import apply_edits
from smtriage.files import Document
from smtriage.hardware import load_hardware

CASES = [case for path in CASE_FILES for case in read_cases(path) if case["wrong"] and "facts" not in case]


@pytest.mark.parametrize(
    ("text", "vetted"),
    [
        ("It fails on my B300 (sm_120). Help!", "It fails on my B300 (sm_103). Help!"),
        ("- Fine. sm_100a runs on B300, so go. End.", "- Fine. B300 (sm_103) cannot run code built for sm_100a. End."),
        ("| a | B300 supports wgmma | b |", "| a | B300 (sm_103) lacks wgmma. | b |"),
        (
            "```\nassert sm_100 <= arch <= sm_110f\n```\nB300 is `sm_120`, outside the asserted range. It hangs.",
            "```\nassert sm_100 <= arch <= sm_110f\n```\nB300 (sm_103) is inside the range sm_100 to sm_110f, "
            "not outside it; B300 is sm_103, not sm_120. It hangs.",
        ),
        ("B300 is sm_103, not sm_120.", "B300 is sm_103, not sm_120."),
    ],
)
def test_a_value_is_corrected_or_its_sentence_gives_way_to_the_message(hardware, text, vetted):
    result = vet(Document.from_text(text, "answer.md"), hardware)
    assert result.text == vetted
    assert bool(result.findings) == (text != vetted)


def test_no_wrong_case_is_still_wrong_once_vetted(hardware):
    for case in CASES:
        text = vet(Document.from_text(case["text"], case["filename"]), hardware).text
        assert text.count("\n") == case["text"].count("\n")
        assert vet(Document.from_text(text, case["filename"]), hardware).findings == [], text


def fixed(document):
    findings = [finding for finding in check_document(document, load_hardware()) if finding.fix]
    return apply_edits(document, [finding.edit(document, finding.fix) for finding in findings]), findings


@given(
    st.sampled_from(CASES),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.text("aé中😀 \t", max_size=20),
)
def test_a_fix_changes_only_its_finding_and_is_idempotent(case, encoding, line_end, noise):
    def saved(text):
        return Document(case["filename"], text.replace("\n", line_end).encode(encoding))

    text = f"{case['text']}\n\n{noise}\n"
    once, findings = fixed(saved(text))
    lines = text.split("\n")
    for f in reversed(findings):
        lines[f.line - 1] = lines[f.line - 1][: f.column - 1] + f.fix + lines[f.line - 1][f.end_column - 1 :]
    assert once == saved("\n".join(lines))
    assert fixed(once) == (once, [])
