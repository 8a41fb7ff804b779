"""A background run's process. It is no child of its starter, so whatever ends that family does not end the run."""

import os

if __name__ == "__main__" and not os.fork():  # before anything starts a thread
    from luncosim_runtime.control.server.process import main

    main()
