"""Started by the API with a large job's id."""

import sys

from ttsjudge import logs
from ttsjudge.app.reports.finish import finish
from ttsjudge.settings import Settings
from ttsjudge.store import Store

settings = Settings()
logs.configure(settings, "report")
finish(Store(settings), sys.argv[1])
