"""From a question to the message that answers it. Whatever goes wrong, there is one."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.hardware.card import gpu_card
from smtriage.jobs.check import check
from smtriage.jobs.diagnose import Diagnostician
from smtriage.render.blocks import Message
from smtriage.render.slack import card_message, check_message, diagnosis_message, note_message
from smtriage.settings import Settings
from smtriage.slack.files import attached_logs
from smtriage.slack.links import link_in, read_link
from smtriage.slack.markup import without_fences
from smtriage.slack.question import Question
from smtriage.triage.diagnosis import Diagnosis

_USAGE = (
    "`/smtriage LOG` diagnoses a pasted log. Include the error, and a line that names the GPU.",
    "`/smtriage URL` diagnoses a GitHub issue or a failed workflow run.",
    "`/smtriage gpu NAME` shows the facts for a GPU or an architecture.",
    "`/smtriage check TEXT` looks for wrong GPU facts in the text.",
    "For a long log, attach it as a file and mention me. For a message that is already there, choose "
    "Diagnose in its menu. I answer in the thread.",
)
_NO_FAILURE = (
    "Send the part of the log that has the error, as text or as a file. For a message higher up, choose Diagnose in "
    "its menu. `/smtriage help` lists the rest."
)
_LONG_PASTE = 3_900  # Slack keeps a message to about 4,000 characters
_MAYBE_CUT = "Slack may have cut this paste. If the failure is missing, attach the whole log as a file and mention me."


def answer(question: Question, settings: Settings, spend: Callable[[int], None]) -> Message:
    try:
        if message := _command(question, settings):
            return message
        if not (diagnosis := _diagnosis(question, settings)):
            return note_message("There is no log here", *_USAGE)
        spend(diagnosis.tokens)
        if not diagnosis.failure_seen:
            return note_message("I found no failure in that", _NO_FAILURE, *diagnosis.notices)
        return diagnosis_message(diagnosis)
    except InputError as error:
        return note_message("I could not do that", str(error))
    except Exception:
        logging.getLogger(__name__).exception("this is a bug in smtriage; please report it")
        return note_message("Something went wrong in smtriage", "This is a bug. The server's log has the details.")


def _command(question: Question, settings: Settings) -> Message | None:
    if question.kind != "shortcut" and not question.files:
        for pattern, run in _COMMANDS.items():
            if match := re.fullmatch(pattern, question.text, re.IGNORECASE | re.DOTALL):
                return run(match[1].strip().strip("`").strip(), settings)
    return None


def _gpu(name: str, settings: Settings) -> Message:
    hardware = load_hardware(settings.gpus)
    return card_message(gpu_card(hardware.resolve(name.strip("\"“”'")), hardware))


def _check(text: str, settings: Settings) -> Message:
    return check_message(check(Document.from_text(text, "message.md"), settings=settings))


def _diagnosis(question: Question, settings: Settings) -> Diagnosis | None:
    text = without_fences(question.text)
    notices = [_MAYBE_CUT] if len(text) > _LONG_PASTE else []
    gpu, logs = None, attached_logs(question.files, notices)
    if not question.files and (url := link_in(text, settings)):
        fetched = read_link(url, settings)
        gpu, logs, notices = fetched.gpu, fetched.documents, fetched.notices
    elif text:
        logs.append(Document.from_text(text, "message"))
    if not logs:
        if notices:
            raise InputError("\n".join(notices))
        return None
    diagnosis = Diagnostician.prepare(settings=settings).together(logs, presumed_gpu=gpu)
    return replace(diagnosis, notices=(*notices, *diagnosis.notices))


# A log may begin with these words too: "GPU 0: ..." and "Check failed: ...".
_COMMANDS: dict[str, Callable[[str, Settings], Message]] = {
    r"(-{0,2}help|\?|gpu|check)": lambda *_: note_message("What smtriage can do", *_USAGE),
    r"gpu\s+(\S{1,40})": _gpu,
    r"(?-i:[Gg]pu)\s+([^\n:]{1,80})": _gpu,
    r"check(?!\s+failed)([\s`].*)": _check,
}
