"""An OpenAI-compatible endpoint on loopback that plays a script.

    with ScriptedModel(call("search_log", pattern="error"), verdict(cause="not-arch", summary="...")) as model:
        smtriage("diagnose", "job.log", "--model", "scripted", env=model.env)

Each request takes the next step, and the last step repeats. A step is a Reply, or a function from the request to one.
"""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_PER_CALL = 100


@dataclass(frozen=True)
class Reply:
    body: dict | str
    status: int = 200
    headers: dict = field(default_factory=dict)
    seconds_per_byte: float = 0


@dataclass(frozen=True)
class Request:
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
        {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]} | usage
    )


def tool_call(name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": uuid.uuid4().hex, "type": "function", "function": {"name": name, "arguments": written}}


def call(tool, /, **arguments):
    return completion(tool_call(tool, arguments))


def verdict(**keys):
    return call("Verdict", **keys)


def failure(status, message="refused"):
    return Reply({"error": {"message": message}}, status, {"retry-after-ms": "1"})


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = steps
        self.requests = []
        self.paths = set()
        self.closing = threading.Event()
        self.env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply_to(self, request):
        step = self.steps[min(len(self.requests), len(self.steps) - 1)]
        self.requests.append(request)
        return step(request) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.add(self.path)
        is_chat = self.path == "/v1/chat/completions"
        reply = (
            self.server.reply_to(Request(json.loads(sent), self.headers["Authorization"])) if is_chat else failure(404)
        )
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        size = 1 if reply.seconds_per_byte else len(body) + 1
        with suppress(ConnectionError):
            for start in range(0, len(body), size):
                self.server.closing.wait(reply.seconds_per_byte)
                self.wfile.write(body[start : start + size])

    def log_message(self, *_):
        pass
