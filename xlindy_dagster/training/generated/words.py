"""The wording and the values of generated sheets."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from xlindy_dagster.training.generated.canvas import Value, listed

_SYLLABLES = listed("ba; ko; ri; len; tu; mar; si; dor; ve; nal; po; gre; an; is; ul; ste")
_MONTHS = listed("January; February; March; April; May; June; July; August; September; October; November; December")


@dataclass(frozen=True)
class Wording:
    """What generated sheets say. Measuring with another wording shows that none was learned by heart."""

    names: tuple[str, ...] = listed("""North; South; East; West; Oslo; Lima; Cairo; Paris; New York; Apples; Pears;
        Bolts; Widget; Gadget; Ann; Bob; Chen; Dara; Maria Lopez; John Smith; Rent; Travel; Salaries; Office supplies;
        Hardware; Retail; Spain; Kenya; United Kingdom; open; closed; red; blue; Acme Ltd; Cost of goods sold; Tea""")
    name_headers: tuple[str, ...] = listed("""Region; Name; Product; Item; City; Country; Customer; Category; Status;
        Department; Owner; Description; Account; Team; Code; Type; Supplier; Employee name; Comment; Email; Role""")
    number_headers: tuple[str, ...] = listed("""Amount; Units; Price; Qty; Sales; Cost; Revenue; Budget; Actual; Score;
        Count; Value; Unit price; Weight (kg); Share, %; Age; Hours; Balance; Net sales; Total; Id; Number of staff""")
    date_headers: tuple[str, ...] = listed("Date; Day; Start; Due date; Month; Period; Shipped; Created at")
    titles: tuple[str, ...] = listed("""Sales report; Inventory; Quarterly sales by region; Budget 2024; Staff; Costs;
        Table 3. Output by sector and year, 2015 to 2020; Northwind Trading Company; Monthly summary for March 2023;
        Orders received and shipped in the second half of the year; Price list; Annual Report; Results; Overview""")
    subtitles: tuple[str, ...] = listed("""(in thousands); Unit: tonnes; Period: March 2024; All figures in EUR;
        Prepared by the finance team; As of 31 December; Draft; Confidential; Version 2.1; For internal use only;
        Fiscal year 2022/23; Board of Directors; 12 Harbour Street, Leeds; info@example.org; © 2021 Acme Ltd""")
    notes: tuple[str, ...] = listed("""Source: national accounts; Note: figures are rounded and may not add up.;
        * provisional; 1) Includes returns.; (a) Estimated; Figures exclude VAT; Printed 2024-03-01; End of report;
        Prepared by J. Doe; Data are unaudited and subject to change after the close of the year.; Notes:; Checked""")
    fields: tuple[str, ...] = listed("""Name; First name; Surname; Address; Postcode; Phone; Email; Department; Manager;
        Employee number; Date; Date of birth; Start date; Signature; Approved by; Purpose of travel; Amount claimed;
        Project; Client; Reference; Cost centre; Version; Author; Status; Reason; Company; Job title; Currency; Room;
        Site; Shift; Course; Grade; Colour; Size; Model; Serial; Destination; Nights; Total cost; Priority; Due; Team;
        Requested for; Checked on; Hours worked; Gender; Age; Region; Payment method; Notes; Level; Event; Venue""")
    prose: tuple[str, ...] = listed("""the; of; and; to; in; this; report; figures; are; were; please; enter; each; for;
        sheet; year; should; be; with; data; all; not; we; results; before; costs; method; reviewed; contact; values""")


class Writer:
    """Draws words and values at random."""

    def __init__(self, rng: Random, wording: Wording) -> None:
        self.rng, self.wording = rng, wording

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def word(self) -> str:
        return "".join(self.rng.choices(_SYLLABLES, k=self.rng.randint(1, 3))).capitalize()

    def one_of(self, entries: tuple[str, ...]) -> str:
        """An entry, or now and then made-up words in its shape, as in a language that is not known."""
        entry = self.rng.choice(entries)
        return " ".join(self.word() for _ in entry.split()) if self.chance(0.2) else entry

    def sentence(self, shortest: int = 6, longest: int = 24) -> str:
        words = self.rng.choices(self.wording.prose, k=self.rng.randint(shortest, longest))
        return " ".join(words).capitalize() + self.rng.choice([".", ".", ""])

    def day(self) -> date:
        return date(2015, 1, 1) + timedelta(self.rng.randrange(3650))

    def periods(self, count: int) -> list[Value]:
        year, day = self.rng.randint(1990, 2020), self.day()
        stem = self.one_of(("Week", "Day", "Period", "Round"))
        spellings: list[Callable[[int], Value]] = [
            lambda index: year + index,
            lambda index: year + index,
            lambda index: f"Q{index % 4 + 1}",
            lambda index: f"{stem} {index + 1}",
            lambda index: _MONTHS[index % 12][:3],
            lambda index: _MONTHS[index % 12],
            lambda index: day + timedelta(30 * index),
            lambda index: f"{year + index // 12}-{index % 12 + 1:02}",
        ]
        return list(map(self.rng.choice(spellings), range(count)))

    def texts(self) -> Callable[[int], Value]:
        """A maker of the values of one text column, by row."""
        stem, few = self.word(), [self.one_of(self.wording.names) for _ in range(3)]
        makers: list[Callable[[int], Value]] = [
            lambda _: self.one_of(self.wording.names),
            lambda _: self.word(),
            lambda _: self.rng.choice(few),
            lambda row: f"{stem} {row + 1}",
            lambda row: f"{stem[0]}{row + 1:03}",
            lambda row: self.sentence(2, 9) if row % 3 else self.word(),
        ]
        return self.rng.choices(makers, [6, 2, 2, 2, 1, 0.7])[0]

    def numbers(self) -> Callable[[int], Value]:
        size = 10 ** self.rng.randint(1, 5)
        spelling = self.rng.choice(["{:,.2f}", "${:.0f}", "{:.0f}%", "({:,.0f})", "{:05.0f}", "{:.1f} kg"])
        makers: list[Callable[[int], Value]] = [
            lambda _: self.rng.randrange(size),
            lambda _: round(self.rng.random() * size, 2),
            lambda row: row + 1,
            lambda _: spelling.format(self.rng.random() * size),
            lambda _: self.rng.choice(["n/a", "-", "..", "x"]) if self.chance(0.35) else self.rng.randrange(size),
            lambda _: self.chance(0.5),
        ]
        return self.rng.choices(makers, [8, 5, 1, 1, 1, 0.3])[0]

    def dates(self) -> Callable[[int], Value]:
        year = self.rng.randint(1980, 2015)
        makers: list[Callable[[int], Value]] = [
            lambda _: self.day(),
            lambda _: self.day().strftime("%d/%m/%Y"),
            lambda row: year + row % 30,
        ]
        return self.rng.choices(makers, [3, 1, 1])[0]
