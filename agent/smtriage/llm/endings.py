"""The ways in which an investigation ends without an answer."""

from typing import Literal

Ending = Literal["rejected", "out-of-calls", "out-of-tokens", "out-of-time", "endpoint-failed"]


class Stopped(Exception):
    """`reason` may be posted in public, so it quotes neither model nor endpoint. `detail` is for the transcript."""

    def __init__(self, ending: Ending, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.ending, self.reason, self.detail = ending, reason, detail
