"""The report: a model as one HTML page, which needs no other file and no network."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from psartm.analysis.collection import Part
from psartm.analysis.report.facts import facts_of
from psartm.storage.model import Model

PAGE_START = "<!doctype html>\n<!-- A psartm report. -->"


def page_of(model: Model, parts: Iterable[Part], title: str) -> str:
    """The HTML. Users' text enters it only as JSON, which the script never parses as markup."""
    template, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    data = json.dumps(facts_of(model, parts) | {"title": title}, separators=(",", ":"))
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"style": style, "script": script, "digest": digest}
    return Template(template).substitute(values, data=data.replace("<", "\\u003c"))
