"""The options of `sysml pull` and `sysml push`."""

import argparse

from luncosim_tui.cli.help import examples_of

_BRANCH = "a branch's name or id (default: the project's own)"


def add_sysml_commands(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    pull = _action(actions.add_parser("pull", help="keep a commit's model in a Twin", epilog=examples_of("sysml pull")))
    which = pull.add_mutually_exclusive_group()
    which.add_argument("--commit", default="", metavar="C", help="a commit's id")
    which.add_argument("--branch", default="", metavar="B", help=_BRANCH)
    pull.add_argument("--into", dest="target", default=".", metavar="TWIN", help="a Twin or a folder (default: here)")
    push = _action(actions.add_parser("push", help="commit the verdicts as metadata", epilog=examples_of("sysml push")))
    push.add_argument("target", nargs="?", default=".", metavar="TWIN", help="a Twin or a folder (default: here)")
    push.add_argument("--branch", default="", metavar="B", help=_BRANCH)
    push.add_argument("--evidence", default="", metavar="DIR", help="find results here")
    job = "look here first for lunco://"
    push.add_argument("--library", dest="libraries", action="append", default=[], metavar="DIR", help=job)
    push.add_argument("--yes", action="store_true", help="send without asking")


def _action(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.description = "A bearer token, if the server needs one, is read from LUNCOSIM_SYSML_TOKEN."
    parser.add_argument("url", metavar="URL", help="the server's base URL")
    parser.add_argument("project", metavar="PROJECT", help="a project's name or id")
    parser.add_argument("--timeout", type=float, default=60.0, metavar="S", help="for each request (default: 60)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser
