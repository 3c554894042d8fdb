"""A fleet's status for people and for programs. See docs/status.md."""

from .metrics import prometheus
from .page import html
from .snapshot import Snapshot
from .spreadsheet import csv

__all__ = ["Snapshot", "csv", "html", "prometheus"]
