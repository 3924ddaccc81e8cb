"""Replies that stray from OpenAI's API in a known way, put right before the client reads them."""

import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

import httpx2
import openai


class LenientClient(openai.DefaultAsyncHttpxClient):
    def __init__(self) -> None:
        super().__init__()
        self._call_ids: set[str] = set()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        # Whatever else is wrong with a reply is left for the client to refuse.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            completion = response.json()
            for call in completion["choices"][0]["message"].get("tool_calls") or ():
                self._mend(call)
            return httpx2.Response(response.status_code, content=json.dumps(completion), request=request)
        return response

    def _mend(self, call: dict[str, Any]) -> None:
        """LangChain pairs a call with its answer by id, and some servers give none, or the same one each time."""
        if not call.get("id") or call["id"] in self._call_ids:
            call["id"] = uuid4().hex
        self._call_ids.add(call["id"])
        if isinstance(arguments := call["function"].get("arguments"), dict):
            call["function"]["arguments"] = json.dumps(arguments)
