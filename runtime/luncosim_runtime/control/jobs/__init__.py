"""What the command line does without a background process.

headless, check, scene_tests   `run`; `check`; `test`
verify, trace, waivers         `verify`; `trace`; the result that `sign` waives
cases                          setting up and running cases, for `verify`, `check` and `trace`
pool, pool_worker              the processes that run them
replay, resume, rerun          `replay`; `resume` and `Rewind`; the repeated run that they share
"""
