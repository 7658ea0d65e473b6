"""Send Snakemake's log events to the logger plugin."""

import logging
from types import SimpleNamespace

from snakemake.settings.enums import Quietness

from snakemake_logger_plugin_luroth import LogHandler


def make_log_handler(**options):
    """Return the plugin's handler, with `options` overriding stubbed Snakemake output settings."""
    defaults = {
        "quiet": {Quietness.HOST},
        "verbose": False,
        "printshellcmds": False,
        "dryrun": False,
    }
    return LogHandler(SimpleNamespace(**defaults | options), None)


def emit_log_record(log_handler, message="", level=logging.INFO, **fields):
    log_handler.emit(logging.makeLogRecord({"msg": message, "levelno": level, **fields}))
