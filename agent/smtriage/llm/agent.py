"""The investigation from start to end. Whatever the model or its endpoint does, there is an answer."""

import time
from dataclasses import replace
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from langchain.agents import create_agent
from langchain.agents.middleware.types import InputAgentState
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langsmith import tracing_context

from smtriage.llm.answer import answer
from smtriage.llm.brief import brief, instructions
from smtriage.llm.case import Case
from smtriage.llm.endings import Stopped
from smtriage.llm.endpoint import connect
from smtriage.llm.meter import Meter
from smtriage.llm.referee import Referee
from smtriage.llm.shown import Shown
from smtriage.llm.tools import tools_for
from smtriage.llm.transcript import write_transcript
from smtriage.redaction import redact
from smtriage.triage.diagnosis import Diagnosis

_ONE_TOOL_AT_A_TIME = RunnableConfig(max_concurrency=1)  # they share the open logs


def investigate(case: Case, model: str, transcript: Path | None = None) -> Diagnosis:
    run = _Run(case, model, transcript)
    run.record("started")  # so that a path that cannot be written is refused before any token is spent
    try:
        # On an event loop of its own: only there can a call be cut off at the deadline, and the caller may have one.
        with start_blocking_portal() as portal:
            diagnosis = portal.call(run.finish)
    except Stopped as stopped:
        run.record(stopped.ending, stopped.detail or stopped.reason)
        notice = f"This is the rules' answer. The model gave none: {stopped.reason}."
        diagnosis = replace(case.rules, notices=(*case.rules.notices, notice))
    except BaseException as error:
        run.record("interrupted", repr(error))
        raise
    else:
        run.record("accepted")
    return replace(diagnosis, tokens=run.meter.tokens)


class _Run:
    def __init__(self, case: Case, model: str, transcript: Path | None) -> None:
        self.case, self.model, self.transcript = case, model, transcript
        self.shown = Shown()
        self.meter = Meter(case.settings.budget)
        self.system = SystemMessage(instructions(case))
        self.messages: list[AnyMessage] = [HumanMessage(brief(case, self.shown))]
        self.started = time.monotonic()

    async def finish(self) -> Diagnosis:
        referee, tools = Referee(self.case, self.shown), tools_for(self.case, self.shown)
        # LANGSMITH_TRACING, set for some other program, must not send a user's logs to a third party.
        with tracing_context(enabled=False):
            async with connect(self.model) as chat, self.meter.deadline():
                agent = create_agent(chat, tools, system_prompt=self.system, middleware=[self.meter, referee])
                start = InputAgentState(messages=[*self.messages])
                async for state in agent.astream(start, _ONE_TOOL_AT_A_TIME, stream_mode="values"):
                    self.messages = state["messages"]
        assert referee.accepted, "the referee lets the loop end in no other way"
        return answer(referee.accepted, self.case, self.shown)

    def record(self, ending: str, detail: str = "") -> None:
        if self.transcript:
            write_transcript(
                self.transcript,
                [self.system, *self.messages],
                model=self.model,
                ending=ending,
                detail=redact(detail),
                calls=self.meter.calls,
                tokens=self.meter.tokens,
                seconds=round(time.monotonic() - self.started, 1),
            )
