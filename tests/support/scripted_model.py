"""An OpenAI-compatible endpoint on loopback that plays a script.

    with ScriptedModel(call("search_log", pattern="error"), verdict(cause="not-arch", summary="...")) as model:
        smtriage("diagnose", "job.log", "--model", "scripted", env=model.env)

Each request takes the next step, and the last step repeats. A step is a Reply, or a function from a Chat to one.
"""

import json
import uuid
from dataclasses import dataclass

from tests.support.loopback import Loopback, Reply

TOKENS_PER_CALL = 100


@dataclass(frozen=True)
class Chat:
    body: dict
    authorization: str

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body["tools"]]

    @property
    def last(self):
        """The newest message: usually what a tool returned."""
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return "\n".join(message["content"] or "" for message in self.body["messages"])


def completion(*tool_calls, content=None, tokens=TOKENS_PER_CALL):
    message = {"role": "assistant", "content": content} | ({"tool_calls": tool_calls} if tool_calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool_calls else "stop"}
    usage = {"usage": {"prompt_tokens": tokens - 1, "completion_tokens": 1, "total_tokens": tokens}} if tokens else {}
    return Reply(
        body={"id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]} | usage
    )


def tool_call(name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": uuid.uuid4().hex, "type": "function", "function": {"name": name, "arguments": written}}


def call(tool, /, **arguments):
    return completion(tool_call(tool, arguments))


def verdict(**keys):
    return call("Verdict", **keys)


def failure(status, message="refused"):
    return Reply(status, {"error": {"message": message}}, {"retry-after-ms": "1"})


class ScriptedModel(Loopback):
    def __init__(self, *steps):
        super().__init__(self._answer)
        self.steps, self.chats = steps, []
        self.env = {"OPENAI_BASE_URL": f"{self.url}/v1"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _answer(self, request):
        if request.path != "/v1/chat/completions":
            return failure(404)
        step = self.steps[min(len(self.chats), len(self.steps) - 1)]
        self.chats.append(chat := Chat(request.json, request.headers["Authorization"]))
        return step(chat) if callable(step) else step
