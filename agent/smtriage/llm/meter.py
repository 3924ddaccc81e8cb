"""Every call to the model passes here, and is counted against the budget."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import openai
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately

from smtriage import progress
from smtriage.llm.endings import Stopped
from smtriage.llm.endpoint import failure
from smtriage.llm.prompts import phrase
from smtriage.llm.verdict import verdict_tool
from smtriage.settings import Budget

Handler = Callable[[ModelRequest], Awaitable[ModelResponse]]

_LONGEST_REPLY = 8192  # tokens, with room for a model that reasons before it answers


class Meter(AgentMiddleware):
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tool_choice: str | None = "required"
        self.calls = 0
        self.tokens = 0

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """A call to the model is cancelled. A tool runs in a thread, and stops when it next reports progress."""
        timeout, listener = asyncio.timeout(self._budget.seconds), progress.listener.get()

        def listen(status: str) -> None:
            if timeout.expired():
                raise asyncio.CancelledError
            if listener:
                listener(status)

        progress.listener.set(listen)  # for this task alone
        try:
            async with timeout:
                yield
        except TimeoutError as error:
            raise Stopped("out-of-time", f"it reached the budget of {self._budget.seconds:g} seconds") from error

    async def awrap_model_call(self, request: ModelRequest, handler: Handler) -> ModelResponse:
        size = _size(request)
        left = self._budget.tokens - self.tokens - size
        if self.calls >= self._budget.calls:
            raise Stopped("out-of-calls", f"it reached the budget of {self._budget.calls} calls")
        if left <= 0:
            raise Stopped("out-of-tokens", f"another call would pass the budget of {self._budget.tokens:,} tokens")
        self.calls += 1
        progress.report(f"Asking the model: call {self.calls} of at most {self._budget.calls}")
        if self.calls == self._budget.calls or left < size:
            request = _for_verdict_only(request)
        request = request.override(model_settings={"max_tokens": min(left, _LONGEST_REPLY)})
        try:
            response = await self._ask(request, handler)
        except asyncio.CancelledError:
            self.tokens += size  # cut off, but read and paid for
            raise
        except Exception as error:  # a malformed reply surfaces as almost any kind of error
            raise failure(error) from error
        self.tokens += _reported_tokens(response) or size + count_tokens_approximately(response.result)
        return response

    async def _ask(self, request: ModelRequest, handler: Handler) -> ModelResponse:
        """Weak models answer in prose unless a tool call is required, and some endpoints refuse to require one."""
        try:
            return await handler(request.override(tool_choice=self._tool_choice))
        except openai.BadRequestError as error:
            if not self._tool_choice or "tool_choice" not in error.message:
                raise
        self._tool_choice = None
        return await handler(request)


def _size(request: ModelRequest) -> int:
    messages: list[Any] = [request.system_message, *request.messages]
    return count_tokens_approximately(messages, tools=request.tools)


def _reported_tokens(response: ModelResponse) -> int:
    usages = (reply.usage_metadata for reply in response.result if isinstance(reply, AIMessage))
    return sum(max(usage["total_tokens"], 0) for usage in usages if usage)


def _for_verdict_only(request: ModelRequest) -> ModelRequest:
    """On the last call that the budget allows, what was learnt so far is worth more than another search."""
    messages = [*request.messages, HumanMessage(phrase("remarks", "last_call"))]
    return request.override(tools=[verdict_tool()], messages=messages)
