"""Logs for the agent's tests."""

from tests.support.scripted_model import verdict

B300 = "GPU 0: NVIDIA B300 SXM6 AC (UUID: GPU-0)\n"
RTX_5090 = "GPU 0: NVIDIA GeForce RTX 5090 (UUID: GPU-0)\n"
FILLER = "".join(f"INFO loaded shard {number} of 400\n" for number in range(400))

# No rule knows these words, and they stand far from anything that the rules show.
UNSEEN_LINE = "INFO planner: the roster of chips in quokka.cfg omits ours, standing down"
UNSEEN_NUMBER = 402
UNSEEN = f"{B300}{FILLER}{UNSEEN_LINE}\n{FILLER}RuntimeError: the worker went away\n"

GATE_LINE = "AssertionError: Only SM 10.x and 11.x are supported"
GATE = f"{B300}{GATE_LINE}\n"

GATE_SOURCE = """\
import torch

def attention():
    if torch.cuda.get_device_capability() != (10, 0):
        raise RuntimeError("the roster omits this chip")
"""


def solved(**keys):
    """A right verdict for UNSEEN, with these keys changed."""
    right = {"cause": "gate-excludes-arch", "summary": "The roster leaves this GPU out.", "evidence": [UNSEEN_LINE]}
    return verdict(**right | keys)
