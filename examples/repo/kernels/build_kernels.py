"""Choose the kernel variants to build for a GPU."""

import argparse
import sys
from dataclasses import dataclass


@dataclass
class Variant:
    name: str
    supported_sms: list[int]


VARIANTS = [
    Variant("attention_d64", supported_sms=[100, 101, 110]),
    Variant("attention_d128", supported_sms=[100, 101, 110]),
    Variant("attention_d256", supported_sms=[100, 101, 110]),
    Variant("attention_d128_fp8", supported_sms=[100, 101, 110]),
    Variant("gemv_int4", supported_sms=[80, 86, 89, 100, 101, 110, 120, 121]),
]


def select_variants(sm):
    chosen = [variant for variant in VARIANTS if sm in variant.supported_sms]
    if not chosen:
        raise RuntimeError(f"no variants support SM{sm}")
    return chosen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sm", type=int, required=True)
    for variant in select_variants(parser.parse_args().sm):
        sys.stdout.write(f"building {variant.name}\n")


if __name__ == "__main__":
    main()
