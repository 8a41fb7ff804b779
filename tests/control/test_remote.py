"""A console's link through ssh: to a real sshd on loopback, and through a stand-in that needs none."""

import getpass
import os
import random
import shlex
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control.test_background import background, eventually, reaches
from luncosim_core import remote, ssh
from luncosim_core.commands import CommandError, Exit, GetStatus, SetTimeTransport, StepPhysics, Watch
from luncosim_core.diagnostics import InputError
from luncosim_core.packets import Packer, PacketKind, Unpacker
from luncosim_core.registry import socket_path
from luncosim_core.remote import RemoteLink
from luncosim_core.ssh import remote_at
from luncosim_runtime.record.reader import Record
from twins import program, run, write_twin

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
BEACON = 'fn on_start(me) { this.n = 0; }\nfn on_tick(me) { this.n += 1; emit("beat", this.n); }'


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def beacon(tmp_path):
    return write_twin(tmp_path / "twin", program("Beacon", "beacon.rhai"), {"beacon.rhai": BEACON})


@pytest.fixture
def far_program(tmp_path, monkeypatch):
    """Off the PATH, under a name that needs quoting, and as noisy as a login script, even later on."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    main = "import sys; from luncosim_tui.cli import main; sys.exit(main())"
    text = f"""
        export XDG_STATE_HOME={shlex.quote(os.environ["XDG_STATE_HOME"])}
        echo Welcome; printf 'no newline'; echo 'mail' >&2
        (while kill -0 $$; do echo news; sleep 0.05; done) 2>/dev/null &
        exec {shlex.join([sys.executable, "-c", main])} "$@"
    """
    return str(script(tmp_path / "far; $program", text))


@pytest.fixture
def outage(tmp_path, far_program):
    """An `ssh` that runs its command here, and fails while this file exists."""
    down = tmp_path / "down"
    fail = f"[ -e {down} ] && echo 'Network is unreachable' >&2 && exit 255"
    script(tmp_path / "bin/ssh", f'{fail}\nfor last; do :; done\neval "exec $last"')
    return down


class Cable:
    """Carries TCP to the sshd, and can be cut."""

    def __init__(self, port):
        self.listener, self.ends = socket.create_server(("127.0.0.1", 0)), []
        self.port = self.listener.getsockname()[1]
        self.carries_replies = True
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", port))
                self.ends += [near, far]
                threading.Thread(target=self.carry, args=(near, far, False), daemon=True).start()
                threading.Thread(target=self.carry, args=(far, near, True), daemon=True).start()

    def carry(self, source, sink, is_reply):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.carries_replies or not is_reply:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        ends, self.ends, self.carries_replies = self.ends, [], True
        for end in ends:
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def cable(tmp_path, far_program):
    client = shutil.which("ssh")
    if not (SSHD and client):
        pytest.skip("there is no sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n"
        f"SetEnv HOME={tmp_path}\n"
    )
    (tmp_path / "known_hosts").write_text("far " + (tmp_path / "host.pub").read_text())
    (tmp_path / "config").write_text(
        f"Host far\nHostName 127.0.0.1\nHostKeyAlias far\nUserKnownHostsFile {tmp_path}/known_hosts\n"
        f"IdentityFile {tmp_path}/user\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n"
        "RequestTTY force\nRemoteCommand top\n"
    )
    script(tmp_path / "bin/ssh", f'exec {client} -F {tmp_path}/config "$@"')
    command = [SSHD, "-D", "-e", "-f", tmp_path / "sshd_config"]
    if (check := subprocess.run([*command, "-t"], capture_output=True, text=True, check=False)).returncode:
        pytest.skip(f"sshd cannot start here: {check.stderr.strip()}")
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        assert b"listening" in server.stderr.readline()
        cable = Cable(port)
        yield cable
        cable.cut()
        cable.listener.shutdown(socket.SHUT_RDWR)
        cable.listener.close()
        server.terminate()


def link_to(url, far_program, **options):
    return closing(RemoteLink(remote_at(url, far_program), print, **options))


def in_thread(call):
    results = []

    def attempt():
        try:
            results.append(call())
        except CommandError as refusal:
            results.append(refusal)

    threading.Thread(target=attempt, daemon=True).start()
    return lambda: eventually(lambda: results)[0]


def test_cutting_a_real_ssh_connection_loses_nothing_and_a_retried_command_applies_once(beacon, cable, far_program):
    url = f"ssh://{getpass.getuser()}@far:{cable.port}"
    with background(beacon, until=10) as (name, local):
        local.call(SetTimeTransport(playing=False))
        record = reaches(local, "paused").record
        with link_to(f"{url}/{name}", far_program, name="day") as link:
            assert link.call(GetStatus()).controller == link.operator

            cable.carries_replies = False
            stepped = in_thread(lambda: link.call(StepPhysics()))
            eventually(lambda: local.call(GetStatus()).tick == 1)
            cable.cut()
            assert stepped().tick == local.call(GetStatus()).tick == 1

            link.call(SetTimeTransport(playing=True, rate=20))
            cable.cut()
            reaches(local, "finished")
            local.close()  # only the dropped console keeps the process now
            frame = link.call(Watch(log_rows=1000))
            assert (frame.status.state, frame.status.tick) == ("finished", 600)
        eventually(lambda: not socket_path(name).exists())
    headless = run(beacon, 10)
    beats = [line.text for line in frame.log if line.kind == "event" and line.text.startswith("beat")]
    assert len(beats) == len([event for event in headless.events if event.name == "beat"]) >= 599
    with Record(Path(record)) as kept, closing(sqlite3.connect(record)) as database:
        assert kept.meta["digest"] == headless.digest
        logged = [row for row in database.execute("SELECT * FROM log") if link.operator in row]
    assert sum("step: accepted" in row for row in logged) == 1 and not any("more time" in str(row) for row in logged)


def test_commands_from_a_long_outage_do_not_fire_afterwards(beacon, outage, far_program, monkeypatch):
    with background(beacon) as (name, local), link_to(f"ssh://far/{name}", far_program) as link:
        reaches(local, "running")
        tick = link.call(SetTimeTransport(playing=False)).tick
        monkeypatch.setattr(remote, "FRESH_S", 0.01)
        outage.touch()
        link._interrupt()
        waiting = in_thread(lambda: link.call(StepPhysics()))
        eventually(lambda: "Network is unreachable" in link.trouble())
        outage.unlink()
        assert "send it again" in str(waiting())
        link.call(GetStatus())
        monkeypatch.setattr(remote, "FRESH_S", 10)
        with pytest.raises(CommandError, match="send it again"):  # it sat in the console's queue meanwhile
            link.call(StepPhysics())
        assert (local.call(GetStatus()).tick, link.trouble().count("dropped")) == (tick, 0)
        monkeypatch.setattr(remote, "_SETTLE_S", 0)
        link.call(GetStatus())
        assert link.call(StepPhysics()).tick == tick + 1


def test_a_silent_link_is_replaced_and_an_ended_run_is_told_from_it(beacon, outage, far_program, monkeypatch):
    with background(beacon) as (name, local), link_to("ssh://far", far_program, readonly=True) as link:
        reaches(local, "running")
        frozen = link._tunnel._process
        frozen.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(ssh, "SILENCE_S", 0.5)
        assert (link.call(GetStatus()).run, frozen.poll()) == (name, -signal.SIGKILL)
        with pytest.raises(CommandError, match="read-only"):
            link.call(Exit())
        local.call(Exit())
        with pytest.raises(ConnectionError, match="stopped from elsewhere"):
            eventually(lambda: not link.call(GetStatus()))


def test_a_first_connection_says_what_is_wrong(outage, far_program):
    with pytest.raises(ConnectionError, match=r"no run \$\(true\); x is live"):
        link_to("ssh://far/$(true);%20x", far_program)
    with pytest.raises(ConnectionError, match="--remote-program"):
        link_to("ssh://far/run", "~/no such program")
    outage.touch()
    with pytest.raises(ConnectionError, match="Network is unreachable"):
        link_to("ssh://far/run", far_program)


@pytest.mark.parametrize(
    "url",
    ["ssh://-oProxyCommand=x/r", "ssh://-l@h/r", "ssh://a b/r", "ssh://h;x/r", "ssh://`x`@h", "ssh://h:0", "ftp://h"],
)
def test_an_address_cannot_hold_an_option_or_shell_syntax(url):
    with pytest.raises(InputError, match="no address"):
        remote_at(url)


def test_an_address_becomes_separate_arguments():
    command = remote_at("ssh://day@[::1]:2222/-x", "~/my env/run").command([])
    assert command[-7:] == ["-l", "day", "-p", "2222", "--", "::1", "~/'my env/run' relay"]


@given(st.lists(st.integers(0, 10_000), max_size=5), st.text(), st.integers(1, 5000))
def test_packets_survive_noise_and_any_cutting(lengths, noise, piece):
    packer, unpacker = Packer(), Unpacker()
    messages = [random.Random(length).randbytes(length) for length in lengths]
    stream = b"".join(
        noise.encode() + packet for message in messages for packet in packer.pack(PacketKind.DATA, message)
    )
    found = [it for start in range(0, len(stream), piece) for _, it in unpacker.unpack(stream[start : start + piece])]
    assert b"".join(found) == b"".join(messages)


def test_noise_inside_a_packet_is_noticed():
    (packet,) = Packer().pack(PacketKind.DATA, b"a reply from the run")
    with pytest.raises(ConnectionError, match="damaged"):
        Unpacker().unpack(packet[:-4] + b"news" + packet[-4:])
