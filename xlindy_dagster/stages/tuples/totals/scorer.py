"""The price of a derivation: log10 of the odds that it is right rather than that its line is plain data."""

import numpy as np

from xlindy_dagster.stages.tuples.totals.lines import Cue, Derivation, Lines, Trait
from xlindy_dagster.util.arrays import Floats

PLAIN = -3.7  # a line with no cue
_WORDS = {
    Cue.TOLD_DERIVED: 1000,
    Cue.TOLD_DATA: -2000,
    Cue.DECLARED: 12,
    Cue.SAYS_TOTAL: 7.8,
    Cue.SAYS_BALANCE: 10,
    Cue.ONLY_BALANCE: 11,
    Cue.HAS_TOTAL: 3.7,
    Cue.SAYS_ALL: 2.5,
    Cue.SAYS_STATISTIC: 2,
    Cue.SAYS_RESULT: 2,
    Cue.SAYS_PART: -1,
    Cue.NAMES_GROUP: 2.5,
    Cue.IN_DOUBLE: 1.8,
    Cue.LONE_NAME: -5,
    Cue.NAMED_RECORD: -1.5,
    Cue.FULL_RECORD: -11.5,
}
_LOOKS = {
    Cue.UNNAMED: 2,
    Cue.BOLD: 1.8,
    Cue.LABELLED: 1.3,
    Cue.LACKS_FIELDS: 1,
    Cue.RULED: 0.8,
    Cue.AT_EDGE: 0.7,
    Cue.SHOUTED: 0.6,
    Cue.SET_OFF: 0.4,
}
_MAX_LOOKS = 3.9  # they go together, and never make a total by themselves
_PROOF = 6  # digits
_TRAITS = {
    Trait.FORMULA: 7,
    Trait.TYPED_OVER: -2.5,
    Trait.WHOLE: 0.5,
    Trait.RAGGED: -0.7,
    Trait.EVERYTHING: 0.3,
    Trait.SINGLE: -1,
    Trait.MERE_PAIR: -3.5,
    Trait.OF_TOTALS: 1.2,
    Trait.FOLLOWS_SUIT: 2.1,
    Trait.HEADS: 3.2,
    Trait.LEADS: -0.6,
    Trait.UPSIDE_DOWN: -4,
    Trait.SKIPS: -1,
    Trait.SIGNED: -1.5,
    Trait.NAMED_RESULT: 1.5,
    Trait.NEAR: 0.2,
    Trait.ROUGH: -1.4,
    Trait.FAR: -2.2,
    Trait.UNKNOWN: -2.3,
}


def line_odds(lines: Lines) -> Floats:
    odds, looks = np.full(len(lines.amounts), PLAIN), np.zeros(len(lines.amounts))
    for cue, has in lines.cues.items():
        (looks if cue in _LOOKS else odds)[has] += _LOOKS.get(cue) or _WORDS[cue]
    # The longer a table, the more of its lines match by chance.
    odds[~lines.is_marked] -= np.log10(max(len(lines.entries) / 20, 1))
    odds += np.minimum(looks, _MAX_LOOKS)
    return odds


def score(odds: Floats, derivation: Derivation) -> float:
    # Past all doubt that a sum holds, what is left to tell is which of its lines is the total.
    digits = min(derivation.digits, _PROOF + (derivation.digits - _PROOF) / 4)
    return float(odds[derivation.line] + digits + sum(map(_TRAITS.__getitem__, derivation.traits)))
