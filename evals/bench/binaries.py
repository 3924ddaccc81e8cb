"""An audit of one library beside cuobjdump: python -m evals.bench.binaries .../torch/lib/libtorch_cuda.so"""

import sys

from evals.bench.measure import compare, installed, measure


def main(library: str) -> bool:
    ours = measure([installed("smtriage"), "audit", library, "--gpu", "B300"])
    # The faster of cuobjdump's two ways to list targets.
    peer = min(measure(["cuobjdump", *options, library], runs=1, statuses=[0]) for options in ([], ["-lelf", "-lptx"]))
    return compare("audit of a library", ours, "cuobjdump", peer, ratio=0.2, megabytes=300)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
