"""The C of builds for `find_nan` and `profile`. Each tool has a writer of its own, so other builds pay nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from adnb.compiler.analysis.remarks import Remark
from adnb.compiler.backend.artefact import Writer
from adnb.language.recipes import Tool


def writer_for(tool: Tool, remarks: Sequence[Remark]) -> Writer | None:
    if tool == "find_nan":
        from adnb.compiler.backend.tools.tagging import TaggingStatements

        return TaggingStatements
    if tool == "profile":
        from adnb.compiler.backend.tools.profiling import ProfiledStatements

        return partial(ProfiledStatements, remarks=remarks)
    return None
