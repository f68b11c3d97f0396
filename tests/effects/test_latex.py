"""LaTeX tables compile with the packages that they name, and fit the page."""

import re
import subprocess
from pathlib import Path

import pytest

from psartm import PsartmWarning
from psartm.analysis import latex

NAMES = "Налоги, суды и законодательство", "β-blockers & 100% Donaudampfschifffahrtsgesellschaft"
LEVELS = "Республика Башкортостан", "Île-de-France", "Łódź", "[x] <y> _z_", "W" * 30


@pytest.mark.needs("texlive-lang-cyrillic", "texlive-latex-recommended")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_tables_compile_and_fit(psartm, layout):
    rows = (
        f"{'cat dog pet' if n % 7 < 3 else 'tax law court'},{LEVELS[n % 5]},{1900 + n // 3}\n"
        for n in range(300)
    )
    Path("a.csv").write_text("text,region,year\n" + "".join(rows), "utf-8")
    psartm("train a.csv -o plain --topics 2 --max-df 1")
    psartm("edit plain -o run --name", f"0={NAMES[0]}", "--name", f"1={NAMES[1]}")
    psartm("effects run --by region -o wide.tex")
    psartm("effects run --by year --min-documents 1 -o long.tex")
    psartm("effects run --by year --slopes -o slopes.tex")
    needs = Path("wide.tex").read_text("utf-8").splitlines()[1]
    packages = "".join(re.findall(r"\\usepackage\S*\}", needs))
    body = r"\begin{document}Text.\input{wide}\input{long}\input{slopes}\end{document}"
    Path("paper.tex").write_text(rf"\documentclass[{layout}]{{article}}{packages}{body}")

    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, timeout=300, check=False)

    log = Path("paper.log").read_text("latin-1")
    assert done.returncode == 0, log
    assert not re.findall("Overfull.*|Float too large.*|Missing character.*", log)
    assert Path("long.tex").read_text("utf-8").count("\\begin{table*}") > 3


def test_a_script_that_pdflatex_lacks_is_named():
    with pytest.warns(PsartmWarning, match="such as 法税. Use XeLaTeX"):
        lines = list(latex.lines_of([["Topic", "税法"], ["0", "1"]], "Shares", [0.5, 0.5]))

    assert "XeLaTeX" in lines[0]
