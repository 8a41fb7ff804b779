"""Runs missions. Data flows one way, and each layer imports only those below it.

study                    many runs of one case, and what they show
control                  the command table, and the ways in: headless, and a background process on a socket
run                      one run: a simulation with its monitors, record and log
evidence                 results that outlive their runs, and whether they still count
windows                  when the Sun, the Earth and other radios are in view, ahead or in a record
logs                     a test's log, set against requirements or against a run
verification, record     samples -> verdicts; samples -> a file
requirement_files        ReqIF files and sheets of requirements -> elements of the SysML model
preflight                Mission -> diagnostics, and the slots and wires of the compiled tick
kinds                    the table of kinds of participant: what each takes, and how it is loaded and built
policy                   scripts as mission policy: hooks, tasks, host functions
traverse                 vehicles that follow the terrain with no rigid-body steps
fmi, python, environment FMUs; a Twin's Python programs; gravity, the Sun, the Earth and radio links
modelica, physics, rhai  the participants, and the script language
cosim                    the clock, ports, wires, events and the tick
scene                    twin.toml and USD -> Mission
terrain, oem, tables     the round Moon, and its elevation models; CCSDS ephemeris files; CSV, XLSX and Parquet
"""
