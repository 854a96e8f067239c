"""Why two sheets are, or are not, of one family, in words."""

from xlindy_dagster.families.clause_similarity import Comparison
from xlindy_dagster.families.description import Description
from xlindy_dagster.families.likeness import RULES, Names, clause_likeness, evidence, likeness
from xlindy_dagster.families.naming import Shared, listed


def explain(mine: Description, other: Description, names: Names) -> list[str]:
    found = evidence(mine, other)
    common = Comparison(mine.clause, other.clause).generalisation
    lines = [
        f"Similarity: {likeness(mine, other, names):.2f}; a family needs {RULES.threshold:.2f}",
        f"Overlap: headers {found.headers:.2f}, title and header words {found.words:.2f}, text {found.phrases:.2f}",
        f"File and sheet names: {names.value}",
        f"Both have: {Shared.of(mine).narrowed(other).summary() or 'no text in common'}",
    ]
    for where, a, b in ("this sheet", mine, other), ("the other", other, mine):
        if own := [text for text in a.headings if text.replace(" ", "") not in b.heading_keys]:
            lines.append(f"Headers only in {where}: {listed(own)}")
    lines.append(f"Clause similarity: {clause_likeness(mine, other):.2f}")
    return [*lines, f"Shared layout, {len(common)} of {len(mine.clause)} atoms: {common}"]
