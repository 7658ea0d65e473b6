"""Redact directories, user names and credentials, since reports are shared."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

# Fields that hold a user's free text. A class label or a column name may look like a path, and is
# not one.
_TEXT_FIELDS = ("title", "credit", "note", "notes", "description", "reason", "files")
_HOST = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:.]+\])(?P<port>:\d+)?")
# A directory name is often a user name, so the last component is kept only if it is a file name.
_FILE_NAME = re.compile(
    r"[^~].*[.-](arff|bz2|csv|dat|data|gz|idx|json|npz|parquet|py|tar|tgz|tsv|txt|ubyte|xlsx?|xz"
    r"|ya?ml|zip|zst)",
    re.IGNORECASE,
)
_PRIVATE_PATH_PREFIX = r"""(?:
    [a-z][a-z\d+.-]*:// | file:/       # a URL
  | [a-z]:[\\/] | \\\\                 # a Windows drive or UNC path
  | /(?=[^\s/]|/\w) | ~[a-z_/\\]       # an absolute or home-relative path
  | [\w.-]+(?::[^\s@]*@|@[\w.-]+:)     # credentials, or user@host:
  | (?:[\w.-]+[\\/])*?(?-i:\.\.|home|Users)[\\/]
)"""
_PATH_END = r"""(?=[.,:;)\]}'"]*(?:\s|$))"""
_PRIVATE_PATH_START = re.compile(_PRIVATE_PATH_PREFIX, re.IGNORECASE | re.VERBOSE)
# In a sentence, a path continues after a space if the next word contains a path separator.
_EMBEDDED_PRIVATE_PATH = re.compile(
    rf"(?<![\w./\\)%-]) {_PRIVATE_PATH_PREFIX} \S*? (?:[ ][^\s:/\\]+[/\\]\S*?)* {_PATH_END}"
    r"(?![ ][^\s:/\\]+[/\\])",
    re.IGNORECASE | re.VERBOSE,
)


def redact_paths(value: Any, root: Path) -> Any:
    """Return the JSON `value` with private paths and URLs redacted, in keys too.

    A path inside the project directory `root` becomes relative to it.
    """
    if isinstance(value, dict):
        keys = [redact_paths(key, root) for key in value]
        # Number duplicate keys, so that files with the same name each keep their checksum.
        keys = [
            key if keys.count(key) == 1 else f"{key} ({position})"
            for position, key in enumerate(keys, 1)
        ]
        return dict(zip(keys, redact_paths(list(value.values()), root), strict=True))
    if isinstance(value, list | tuple):
        return [redact_paths(item, root) for item in value]
    if not isinstance(value, str):
        return value
    if _PRIVATE_PATH_START.match(value):
        value = _redact_path(value, root)
    value = _EMBEDDED_PRIVATE_PATH.sub(lambda match: _redact_path(match[0], root), value)
    return re.sub(rf"[?#][\w.-]+=\S*?{_PATH_END}", "", value)


def redact_text_fields(value: Any, root: Path, field_name: str = "") -> Any:
    """Return a copy of a model with `redact_paths` applied to its free-text fields, recursively."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=redact_text_fields(dict(value), root))
    if field_name in _TEXT_FIELDS:
        return redact_paths(value, root)
    if isinstance(value, dict):
        return {key: redact_text_fields(item, root, key) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_text_fields(item, root) for item in value]
    return value


def redact_url(url: str) -> str:
    """Return `url` without its credentials, query and fragment. It may be malformed."""
    scheme, _, rest = url.partition("://")
    authority, slash, path = re.split(r"[?#;]", rest)[0].partition("/")
    host = _HOST.fullmatch(authority.rpartition("@")[2])
    # A password with / ? # or ; ends the authority early, and would be parsed as host or port.
    if not host or (host["port"] and "@" in rest[len(authority) :]):
        return f"{scheme}://hidden"
    return f"{scheme}://{host[0]}{slash}{path}"


def _redact_path(text: str, root: Path) -> str:
    """Return a URL without secrets, a path relative to `root`, ".../file name" or "..."."""
    if text.lower().startswith(("http://", "https://")):
        return redact_url(text)
    if (path := Path(os.path.normpath(text))).is_relative_to(root):
        text = path.relative_to(root).as_posix()
        if not _PRIVATE_PATH_START.match(text):
            return text
    if "://" in text:
        text = re.split(r"[?#;]", text)[0]
    name = re.split(r"[\\/]", text)[-1]
    return f".../{name}" if name != text and _FILE_NAME.fullmatch(name) else "..."
