"""From an uploaded zip to checked rows, and from stored rows back to files. No SQL or HTTP."""

from ttsjudge.app.intake.export import export_files
from ttsjudge.app.intake.upload import read_testset, read_upload

__all__ = ["export_files", "read_testset", "read_upload"]
