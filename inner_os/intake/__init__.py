"""Importing event logs: CSV, TSV, JSON, XES, Parquet and .xlsx."""

from inner_os.intake.importer import ImportReport, RefusedRow, import_log
from inner_os.intake.options import LogOptions

__all__ = ["ImportReport", "LogOptions", "RefusedRow", "import_log"]
