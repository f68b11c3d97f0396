"""The report: a model as one HTML page, which needs no other file and no network."""

import hashlib
import json
from base64 import b64encode
from importlib.resources import files
from string import Template

from psartm.analysis.report.facts import facts_of
from psartm.analysis.report.findings import Findings
from psartm.storage.model import Model

PAGE_START = "<!doctype html>\n<!-- A psartm report. -->"
# The scripts are joined in this order. Each may use what the earlier ones define.
SCRIPTS = "elements", "items", "finding", "charts", "map", "shares", "article", "list", "page"


def page_of(model: Model, found: Findings, title: str, note: str = "") -> str:
    """The HTML. Users' text enters it only as JSON, which the script never parses as markup.

    `note` says which documents the report lacks.
    """
    script = '"use strict";\n' + "".join(_read(f"{name}.js") for name in SCRIPTS)
    facts = facts_of(model, found) | {"title": title, "note": note}
    data = json.dumps(facts, separators=(",", ":")).replace("<", "\\u003c")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"style": _read("page.css"), "script": script, "digest": digest, "data": data}
    return Template(_read("page.html")).substitute(values)


def _read(name: str) -> str:
    return files(__name__).joinpath("page", name).read_text("utf-8")
