"""After each reply: let the tools run, or judge the verdict, with one chance to repair it."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import ValidationError

from smtriage.llm.case import Case
from smtriage.llm.endings import Stopped
from smtriage.llm.prompts import prompt
from smtriage.llm.shown import Shown
from smtriage.llm.verdict import calls_in, is_final, read_verdict
from smtriage.llm.verifier import Rejected, Verified, verify
from smtriage.redaction import redact


class Referee(AgentMiddleware):
    def __init__(self, case: Case, shown: Shown) -> None:
        self._case, self._shown = case, shown
        self._may_repair = True
        self.accepted: Verified | None = None

    @hook_config(can_jump_to=["model", "end"])
    def after_model(self, state: AgentState[Any], runtime: object) -> dict[str, Any] | None:
        reply = state["messages"][-1]
        if not isinstance(reply, AIMessage):
            raise Stopped("endpoint-failed", "the endpoint's reply was not the assistant's")
        if not is_final(reply):
            return None if reply.tool_calls else {"jump_to": "model"}  # LangChain answers a malformed call
        try:
            self.accepted = self._judge(reply)
        except Rejected as rejected:
            return {"jump_to": "model", "messages": self._ask_for_repair(reply, rejected)}
        return {"jump_to": "end"}

    def _judge(self, reply: AIMessage) -> Verified:
        try:
            verdict = read_verdict(reply)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            raise Rejected(("unreadable", faults)) from error
        return verify(verdict, self._case, self._shown)

    def _ask_for_repair(self, reply: AIMessage, rejected: Rejected) -> list[ToolMessage] | list[HumanMessage]:
        problems = redact(str(rejected))
        if not self._may_repair:
            raise Stopped("rejected", f"its verdict was rejected twice ({', '.join(rejected.kinds)})", problems)
        self._may_repair = False
        request = prompt("repair", problems=problems)
        return [ToolMessage(request, tool_call_id=call["id"]) for call in calls_in(reply)] or [HumanMessage(request)]
