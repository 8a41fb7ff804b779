"""The options of `sysml pull` and `sysml push`."""

import argparse


def add_sysml_commands(parser: argparse.ArgumentParser) -> None:
    parser.add_subparsers(dest="action", required=True)
