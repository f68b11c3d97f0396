"""Words that say nothing about a topic."""

from pathlib import Path

from psartm.corpus.lines import read_lines

# Function words only: nouns such as "system" or "interest" are somebody's topic. The last line
# holds what the tokenizer leaves of contractions.
_ENGLISH = """
an the this that these those some any each every either neither no none all both few many much more
most less least several such other others another own same enough
me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
she her hers herself it its itself they them their theirs themselves one ones
anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere
somebody someone something somewhere somehow sometimes
who whom whose which what whatever whichever whoever when whenever where wherever why how whether
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought get gets got
about above across after against along among amongst around as at before behind below beside
besides between beyond by despite down during except for from in into of off on onto out over per
since through throughout till to toward towards under unlike until up upon via with within without
and but or nor so yet because although though while whereas unless if than then else
not yes also too very quite rather just only even still already again ever never always often
almost perhaps maybe really here there now once well however therefore thus hence moreover
furthermore further nevertheless otherwise instead indeed thereby whereby anyway etc eg ie
ll ve re don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn mustn ain
"""

BUILT_IN = {"english": frozenset(_ENGLISH.split()), "none": frozenset[str]()}


def load_stop_words(name_or_file: str) -> frozenset[str]:
    """A built-in list, or the words of a file."""
    if name_or_file in BUILT_IN:
        return BUILT_IN[name_or_file]
    return frozenset(word for _, line in read_lines(Path(name_or_file)) for word in line.split())
