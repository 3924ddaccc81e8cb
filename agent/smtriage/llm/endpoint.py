"""The client for an OpenAI-compatible endpoint, and its failures in words."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from smtriage.llm.dialects import LenientClient
from smtriage.llm.endings import Stopped

_HOSTED = "https://api.openai.com/v1"
_HINTS = {
    400: "the conversation may be too long for it, or it may not support tools",
    401: "check OPENAI_API_KEY",
    403: "check OPENAI_API_KEY",
    404: "check the model's name and OPENAI_BASE_URL",
    429: "it is rate-limited or out of quota",
}


@asynccontextmanager
async def connect(model: str) -> AsyncIterator[ChatOpenAI]:
    url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    if not url and not key:
        raise Stopped("endpoint-failed", "neither OPENAI_API_KEY nor OPENAI_BASE_URL is set")
    url = url.rstrip("/") or _HOSTED
    # LangChain's own HTTP client is shared by the whole process, and would outlive this event loop.
    async with LenientClient() as client:
        try:
            chat = ChatOpenAI(
                model=model,
                base_url=url,
                api_key=SecretStr(key or "none"),  # a local server needs no key, but the client insists
                # Some of OpenAI's own models need that API, and few other endpoints have it.
                use_responses_api=None if url == _HOSTED else False,
                http_async_client=client,
            )
        except Exception as error:
            raise Stopped("endpoint-failed", "OPENAI_BASE_URL cannot be used", str(error)) from error
        yield chat


def failure(error: Exception) -> Stopped:
    if isinstance(error, openai.APIStatusError):
        hint = _HINTS.get(error.status_code)
        reason = f"the endpoint answered HTTP {error.status_code}" + (f" ({hint})" if hint else "")
    elif isinstance(error, openai.APIConnectionError):
        reason = "the endpoint could not be reached (check OPENAI_BASE_URL)"
    else:
        reason = "the endpoint's reply was not a chat completion"
    return Stopped("endpoint-failed", reason, f"{type(error).__name__}: {error}")
