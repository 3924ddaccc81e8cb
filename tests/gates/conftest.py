import pytest

from smtriage.edits import apply_edits
from smtriage.files import Document
from smtriage.gates import find_gates
from smtriage.gates.patching.diff import combine


@pytest.fixture
def search(hardware):
    """Search files, given as a name and its text or as a dictionary of them."""

    def search(files, text=None, gpu="sm_103"):
        files = {files: text} if text is not None else files
        documents = [
            Document(name, content) if isinstance(content, bytes) else Document.from_text(content, name)
            for name, content in files.items()
        ]
        arch = hardware.resolve(gpu).arch
        return find_gates(documents, arch, hardware.archs[arch.like], hardware)

    return search


@pytest.fixture
def gates(search):
    return lambda *arguments, **options: search(*arguments, **options).gates


@pytest.fixture
def patched(gates):
    """A file's text after its proved edits."""

    def patched(name, text, gpus=("sm_103",)):
        document = Document.from_text(text, name)
        groups = {gate.edits for gpu in gpus for gate in gates(name, text, gpu=gpu)}
        return apply_edits(document, combine(document.text, groups)).text

    return patched
