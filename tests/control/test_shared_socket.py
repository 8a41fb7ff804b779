"""A run that is served to a group, as other accounts meet it."""

import grp
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from control.test_background import background, reaches
from luncosim_core.commands import Watch
from luncosim_core.shared_socket import shared_sockets
from twins import command, prim, write_twin

GUEST = 54_321
# The other account may not be able to read this interpreter's files, so all is loaded first.
AS_GUEST = """
import json, os, shutil, sys
import luncosim_tui.cli.arguments, luncosim_tui.cli.commands, luncosim_tui.cli.runs, luncosim_tui.cli.live
from luncosim_tui.cli import main
uid, groups, lines = json.loads(sys.argv[1])
luncosim_tui.cli.arguments.parse(["runs"])
os.setgroups(groups); os.setgid(uid); os.setuid(uid)
for line in lines:
    main([*line.split(), "--json"])
"""


@pytest.fixture
def shared(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1777)
        monkeypatch.setenv("LUNCOSIM_SHARED_DIR", folder)
        yield Path(folder)


def as_guest(folder, groups, *lines):
    done = subprocess.run(
        [sys.executable, "-c", AS_GUEST, json.dumps([GUEST, groups, lines])],
        env=os.environ | {"XDG_STATE_HOME": str(folder / "state"), "USER": "root", "LOGNAME": "root"},
        cwd=folder,
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another account")
def test_a_member_of_the_group_gets_in_under_its_own_account_and_a_stranger_does_not(tmp_path, shared):
    group = next(group for group in grp.getgrall() if group.gr_gid)
    twin = write_twin(tmp_path, prim("Tap", "double outputs:rate = 2"))
    with background(twin, group=group.gr_name) as (name, client):
        reaches(client, "running")
        (address,) = shared.glob("*.sock")
        assert (address.stat().st_gid, address.stat().st_mode & 0o777) == (group.gr_gid, 0o660)
        assert not shared_sockets()  # it is the owner's own

        step = f"call StepPhysics --run {name} --as night"
        listed, stepped, unnamed, stopped = as_guest(shared, [group.gr_gid], "runs", step, "stop", "stop --all")
        assert [(run["owner"], run["run"]) for run in listed["shared"]] == [("root", name)]
        assert stepped["data"]["state"] == "paused"
        assert (unnamed["status"], stopped["stopped"]) == ("refused", [])
        assert client.call(Watch(log_rows=1)).log[0].source == f"uid {GUEST} (night)"

        listed, stepped = as_guest(shared, [], "runs", step)
        assert (listed["shared"], stepped["status"]) == ([], "refused")
    assert not list(shared.glob("*.sock"))


def test_a_group_or_folder_that_cannot_serve_is_refused(shared, capsys):
    code, report = command(capsys, "serve", "--group", "no such group")
    assert (code, report["diagnostics"][0]["code"]) == (2, "bad-group")
    shared.chmod(0o777)
    code, report = command(capsys, "serve", "--group", grp.getgrgid(os.getegid()).gr_name)
    assert code == 2 and "no safe place" in report["diagnostics"][0]["message"]
