"""A command line with placeholders. Their values are never read by a shell as code."""

import difflib
import re
import shlex
from collections.abc import Collection, Mapping

from droidbench.errors import UsageError

_PLACEHOLDER = r"\{\{(?P<literal>[\w -]*)\}\}|(?<!\$)\{(?P<name>[A-Za-z][\w-]*)\}"
_TOKEN = re.compile(rf"{_PLACEHOLDER}|.", re.DOTALL)
_SHELL_SYNTAX = {"": "|&;<>()$`*?~\n", '"': "$`", "'": ""}  # by the quote that is open
_NEEDS_SHELL = re.compile(r"\s*(?:\w+=|(?:cd|exec|export|ulimit|time)\s)")


class Template:
    """Plain words are run as they are. With pipes, variables and the like, the device's shell runs the line."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        try:
            self._words = shlex.split(text)
        except ValueError as error:
            raise UsageError(f"--command cannot be read: {str(error).lower()}.", "Quote it as for a shell.") from None
        if not self._words or "\0" in text:
            raise UsageError("--command is empty or is not text.", "Write, say, '{binary} {model} -t {threads}'.")
        self.names = tuple(dict.fromkeys(found["name"] for found in re.finditer(_PLACEHOLDER, text) if found["name"]))
        for name in self.names:
            if name not in known:
                near = "".join(f"Did you mean {{{each}}}? " for each in difflib.get_close_matches(name, known, 1))
                raise UsageError(
                    f"--command has no placeholder {{{name}}}.",
                    f"{near}There are {', '.join(known)}. For the braces themselves, write {{{{{name}}}}}.",
                )
        self._script = self._as_script(text)

    def _as_script(self, text: str) -> str | None:
        """The line with a positional parameter for each placeholder, or None if it needs no shell."""
        script, quote, escaped, needed = [], "", False, bool(_NEEDS_SHELL.match(text))
        for token in _TOKEN.finditer(text):
            piece = token[0]
            if token["name"]:
                # The open quote is closed first, so that the value is one word whichever quote that is.
                piece = f'{quote}"${{{self.names.index(token["name"]) + 1}}}"{quote}'
                piece = f"\\{piece}" if escaped else piece
            elif token["literal"] is not None:
                piece = piece[1:-1]
            elif not escaped and piece in "'\"" and quote in ("", piece):
                quote = "" if quote else piece
            elif not escaped:
                needed = needed or piece in _SHELL_SYNTAX[quote]
            escaped = piece == "\\" and not escaped and quote != "'"
            script.append(piece)
        return "".join(script) if needed else None

    def argv(self, values: Mapping[str, str]) -> tuple[str, ...]:
        if self._script is not None:
            return ("sh", "-c", self._script, "sh", *(values[name] for name in self.names))

        def value(found: re.Match[str]) -> str:
            return values[found["name"]] if found["name"] in self.names else found[0][1:-1]

        return tuple(re.sub(_PLACEHOLDER, value, word) for word in self._words)
