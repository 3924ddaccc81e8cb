"""The GitHub bot, shared by the Action and the server: parse an event, prepare an answer, publish it."""

from smtriage.github.answer import Answer
from smtriage.github.events import Event, parse_event
from smtriage.github.handler import prepare
from smtriage.github.publishing import Outcome, publish

__all__ = ["Answer", "Event", "Outcome", "parse_event", "prepare", "publish"]
