"""What each command is for, with examples. So that `--help` is quick, this imports nothing, not even argparse."""

PROGRAM = "luncosim-tui"

# Heading -> command -> its job, then its examples. An example may end in a comment.
_GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "build a mission": {
        "init": ("make a small Twin that works, to start from", "init my-twin", "init .  # in this folder"),
        "check": (
            "find what is wrong, without running",
            "check  # the Twin in this folder",
            "check models/Engine.mo descent.rhai",
        ),
        "schemas": ("write the JSON Schemas that an editor reads", "schemas my-twin"),
        "test": ("run scenes to their scripts' own verdicts", "test my-twin --junit results.xml"),
        "windows": (
            "list when the Sun, the Earth and radios are in view, or map it",
            "windows my-twin --until 60d",
            "windows my-twin --lat -89.45 --lon 222.69 --height 10 --csv",
            "windows my-twin --at /Mission/Route --speed 0.01",
            "windows my-twin --maps maps --width 4km",
            "windows night.lunrec  # as the run saw them",
        ),
        "rhai": ("run a plain Rhai script", "rhai sums.rhai"),
        "networks": ("print the Modelica that a scene's networks become", "networks lander-rover"),
        "assets": (
            "list what a Twin's Assets.toml offers, and fetch it on request",
            "assets my-twin",
            "assets my-twin --fetch  # all that are missing",
            "assets --fetch Modelica-4.1.0  # the Modelica Standard Library",
        ),
    },
    "run it": {
        "console": (
            "start a run and open the console on it (the default)",
            "console lander-rover",
            "console --pick  # choose the scene and its variants",
        ),
        "run": (
            "run a scene or a Modelica model headless, at full speed",
            "run lander-rover --variant /Mission:scenario=weak-battery",
            "run lunar-night --until 2d --out night.lunrec",
            "run my-twin --set /Mission/Lander.physics:mass=25 --json",
            "run Tank.mo --set 'volume=20 L'",
            "run Modelica.Blocks.Examples.PID_Controller",
        ),
        "serve": (
            "start a run without a console",
            "serve lander-rover",
            "serve lander-rover --api --json  # with HTTP; prints its address",
        ),
        "attach": (
            "open the console on a live run, here or through ssh",
            "attach --as day  # the only live run",
            "attach ssh://ops.example/lander-rover --readonly",
        ),
        "runs": ("list the live runs and the records", "runs", "runs --prune 30  # delete records over 30 days old"),
        "stop": ("end a live run", "stop lander-rover", "stop --all"),
    },
    "verify requirements": {
        "verify": ("run each case that has no current evidence", "verify my-twin", "verify --all --evidence results"),
        "study": (
            "run a case many times, to find its margins and what drives them",
            "study margins.study.yaml --out study.html",
            "study margins.study.yaml --open 17  # fly run 17",
        ),
        "coverage": (
            "show each requirement's status and the gaps, without running",
            "coverage model.sysml",
            "coverage --fail-under 80",
            "coverage --scaffold R2  # write a starter case",
        ),
        "requirements": ("browse the requirements in the console, without running", "requirements my-twin"),
        "report": (
            "write the review package, with the verification matrix",
            "report --out review.html",
            "report --baseline CDR --since PDR --out cdr.html",
            "report my-twin --format junit",
        ),
        "trace": (
            "follow a requirement to its sources, or a port or file back",
            "trace R1",
            "trace /Mission/Lander/Engine.thrust my-twin",
        ),
        "sign": (
            "record a waiver, or a result from elsewhere",
            "sign R5 --status pass --reason 'Drawing 12, rev C' --by quality",
        ),
        "sysml": (
            "pull a model from, or push verdicts to, a SysML v2 API server",
            "sysml pull https://models.example/api Hauler --into my-twin",
            "sysml push https://models.example/api Hauler my-twin",
        ),
    },
    "use records": {
        "open": ("open the console on a record", "open night.lunrec"),
        "diff": ("show how two records differ, or a record and a test's log", "diff light.lunrec heavy.lunrec"),
        "export": (
            "write a record's ports as CSV or Parquet",
            "export night.lunrec --port '*.temperature' --out heat.csv",
        ),
        "plot": (
            "draw a record's ports in the terminal, or as SVG",
            "plot night.lunrec Battery.charge",
            "plot night.lunrec '*.temperature' --from 2d --out heat.svg",
        ),
        "replay": ("run a record again from its own sources, and compare", "replay night.lunrec"),
        "resume": ("go on from a record's end, or from any moment of it", "resume night.lunrec --at 9d --until 18d"),
    },
    "connect other tools": {
        "call": (
            "send one command or query to a live run",
            "call ListDecisions",
            "call AnswerDecision name=route choice=right",
        ),
        "mcp": ("serve the commands to an MCP client, on stdin and stdout", "mcp --readonly"),
        "relay": ("carry a remote console's data; `attach ssh://` starts this", "relay"),
        "completion": (
            "print the script that lets Tab complete in a shell",
            "completion bash >> ~/.bashrc",
            "completion zsh >> ~/.zshrc  # after compinit",
            "completion fish > ~/.config/fish/completions/luncosim-tui.fish",
        ),
    },
}
JOBS = {name: job for group in _GROUPS.values() for name, (job, *_) in group.items()}
_EXAMPLES = [example for group in _GROUPS.values() for _, *examples in group.values() for example in examples]
_FIRST_STEPS = [
    "  # fly the Twin here, else the shipped mission",
    "run lander-rover  # run that mission headless",
    "init my-twin  # start a mission of your own",
    "run --help  # a command's options and examples",
]


def overview() -> str:
    groups = (
        "\n".join([f"{heading}:", *(f"  {name:<14}{JOBS[name]}" for name in group)])
        for heading, group in _GROUPS.items()
    )
    return "\n\n".join(
        [
            f"usage: {PROGRAM} [TARGET] | COMMAND ... | --help | --version",
            "Run a space mission's models together, and see which requirements that shows.\n"
            "TARGET is a scene, a Twin folder, a shipped mission or a Modelica model.",
            *groups,
            _listed(_FIRST_STEPS),
            "exit codes: 0 all is well; 1 a requirement failed or a run faulted; 2 bad input",
        ]
    )


def examples_of(command: str) -> str:
    """Of a command such as `run` or `sysml pull`."""
    return _listed([example for example in _EXAMPLES if f"{example} ".startswith(f"{command} ")])


def _listed(examples: list[str]) -> str:
    parts = [example.partition("  #") for example in examples]
    width = max((len(words) for words, _, comment in parts if comment), default=0)
    lines = (f"  {PROGRAM} {words:<{width}}{mark}{comment}".rstrip() for words, mark, comment in parts)
    return "\n".join(["examples:", *lines])
