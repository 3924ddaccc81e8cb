"""The model's tools. Each one only reads, and what it returns is redacted, cut to size and remembered."""

from collections.abc import Callable, Iterable
from functools import wraps
from itertools import islice
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from smtriage.errors import InputError
from smtriage.llm.case import Case
from smtriage.llm.prompts import phrase
from smtriage.llm.shown import Item, Shown
from smtriage.llm.tools.facts import FactTools
from smtriage.llm.tools.folders import Folders
from smtriage.llm.tools.logs import LogTools
from smtriage.llm.tools.playbooks import PlaybookTools
from smtriage.llm.tools.source import SourceTools
from smtriage.llm.verdict import verdict_tool
from smtriage.redaction import redact

_MOST_ITEMS = 100
_MOST_CHARACTERS = 8000


def tools_for(case: Case, shown: Shown) -> list[BaseTool | dict[str, Any]]:
    logs, facts, playbooks = LogTools(case), FactTools(case.hardware), PlaybookTools(case, shown)
    functions: list[Callable[..., Iterable[Item]]] = [
        *(logs.search_log, logs.read_log),
        *(facts.look_up_gpu, facts.runs_on),
        *(playbooks.search_playbooks, playbooks.read_playbook),
    ]
    if roots := [*filter(None, [case.repo]), *case.environment.installed]:
        source = SourceTools(Folders(roots, case.settings), case.hardware, shown)
        functions += [source.list_gates, source.search_source, source.read_source, source.list_binaries]
    return [*(_tool(function, shown) for function in functions), verdict_tool()]


def _tool(function: Callable[..., Iterable[Item]], shown: Shown) -> BaseTool:
    @wraps(function)
    def run(**arguments: object) -> str:
        try:
            text = shown.show(islice(function(**arguments), _MOST_ITEMS))
        except InputError as error:
            # Not remembered: it repeats the model's own words, which would then pass for a quote.
            return redact(f"Error: {error}")[:_MOST_CHARACTERS]
        if len(text) > _MOST_CHARACTERS:
            return f"{text[:_MOST_CHARACTERS]}\n{phrase('remarks', 'cut')}"
        return text or phrase("remarks", "nothing")

    return StructuredTool.from_function(run, description=phrase("tools", function.__name__))
