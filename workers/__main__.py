"""Started by the supervisor, with the worker's number on this machine."""

import sys

from ttsjudge.workers.main import main

main(int(sys.argv[1]))
