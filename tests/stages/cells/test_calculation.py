import io
from datetime import date

import openpyxl
import pytest
import xlwt
from openpyxl.worksheet.formula import ArrayFormula

from support.cells import by_xlsxwriter, by_xlwt, ods_content, problem_codes, read, sheets_of, texts, values

STOCK = [["Item", "Units", "Price"], ["Bolt", 2, 1.5], ["Nut", 3, 0.25], ["Pin", "=B2+B3", 4]]


def by_openpyxl(cells, adjust=None):
    """STOCK in A1:C4 of the sheet Data, with these cells beside it."""
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active.title = "Data"
    for row in STOCK:
        workbook.active.append(row)
    for place, value in cells.items():
        workbook.active[place] = value
    if adjust:
        adjust(workbook)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUM(B2:B4)", "NUMBER 10"),
        ("=sum(b:b) * -2 ^ 2 + 50%", "NUMBER 40.5"),
        ("=SUMPRODUCT((B2:B4>2)*C2:C4)", "NUMBER 4.25"),
        ('=VLOOKUP("Nut", A2:C4, 3, FALSE)', "NUMBER 0.25"),
        ('=_xlfn.XLOOKUP("Pin",A2:A4,B2:B4)', "NUMBER 5"),
        ('=SUMIFS(C2:C4,B2:B4,">"&B2)', "NUMBER 4.25"),
        ("=_xlfn.LET(_xlpm.twice,B2*2,_xlpm.twice+1)", "NUMBER 5"),
        ("=SUM(Data!B2:Data!B3,{1,2;3,4})", "NUMBER 15"),
        ('=INDIRECT("Data!B4")+OFFSET(B2,1,0)', "NUMBER 8"),
        ('=A2&" ""M"" TODAY()"', 'TEXT Bolt "M" TODAY()'),
        ("=B2>=B3", "BOOLEAN FALSE"),
        ("=ROUND(2.675,2)", "NUMBER 2.68"),
        ("=0.1+0.2-0.3", "NUMBER 0"),
        ("=-B2*50%-B3*-2+B99", "NUMBER 5"),
        ("=B99-1e-20", "NUMBER -0.00000000000000000001"),
        ('="7"+TRUE', "NUMBER 8"),
        ("=B2-B3&A2", "TEXT -1Bolt"),
        ("=B2/0", "ERROR #DIV/0!"),
        ("=IFERROR(B2/0,-1)", "NUMBER -1"),
        ('=IF(B2>5,1,"")', None),
    ],
)
def test_a_formula_with_no_cached_value_is_calculated(formula, expected):
    sheet = read(by_openpyxl({"E1": formula}))
    assert (values(sheet).get("E1"), sheet.problems) == (expected, [])


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("=IFERROR(MYMACRO(B2),0)", "the function MYMACRO is not supported"),
        ("=IFERROR(Rate*2,0)", "the name Rate is not defined"),
        ("=IFERROR(Gone!A1,0)", "the file has no sheet Gone"),
        ("=[1]Prices!A1", "another file"),
        ("='C:\\data\\[prices.xlsx]Q 1'!A1", "another file"),
        ("=TODAY()-B2", "TODAY depends on when"),
        ("=RAND()", "RAND depends on when"),
        ("=IFERROR(E2,1)", "circular"),
        ("=1,5", "not written as Excel stores"),
        ("=SUM(B2;B3)", "not written as Excel stores"),
        ("=B2:B4 B3:C3", "not written as Excel stores"),
        ("=SUM(B2:B4*C2:C4)", "no array formula"),
        ("=_xlfn.SEQUENCE(1,3)", "fills several cells"),
        ("=A2*2", "#VALUE!"),
        ("=" + "(" * 3000 + "1" + ")" * 3000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_calculated_is_null_with_an_error_and_so_is_all_that_reads_it(formula, reason):
    sheet = read(by_openpyxl({"E1": formula, "E2": "=IFERROR(E1,7)", "F3": "=COUNT(E2:E99)", "F4": "=B4*2"}))
    assert [texts(sheet)[place] for place in ("E1", "E2", "F3", "F4")] == [None, None, None, "10"]
    [problem] = sheet.problems
    assert (problem.code, problem.severity, problem.col_no) == ("uncalculated_formula", "error", 5)
    assert reason in problem.message and "and 2 more" in problem.message


def test_other_sheets_runs_of_sheets_and_names():
    def fill(workbook, sheet):
        for month, amount in ("Jan", 1), ("Feb '24", 20), ("Mar", 300):
            workbook.add_worksheet(month).write_column("A1", [amount, "=A1*Rate"])
        workbook.define_name("Rate", "=0.5")
        workbook.define_name("Mar!Rate", "=Jan!$A$1")
        sheet.write_row("A1", ["=SUM(Jan:Mar!A2)", "='Feb ''24'!A1"])

    assert texts(read(by_xlsxwriter(fill))) == {"A1": "310.5", "B1": "20"}


def test_a_table_with_a_calculated_column_and_a_total_row():
    def fill(_, sheet):
        net = {"header": "Net [€]", "formula": "=[@Units]*[@[Unit price]]"}
        columns = [{"header": "Units", "total_function": "sum"}, {"header": "Unit price"}, net]
        sheet.add_table("A1:C4", {"name": "Sales", "data": [[2, 5], [3, 10]], "columns": columns, "total_row": True})
        sheet.write("E1", "=SUM(Sales[Net '[€']])+ROWS(Sales)+Sales[[#Totals],[Units]]")

    found = texts(read(by_xlsxwriter(fill)))
    assert [found[place] for place in ("C2", "C3", "A4", "E1")] == ["10", "30", "5", "47"]


def test_array_formulas_fill_their_range():
    arrays = {"E2": ArrayFormula("E2:E4", "=B2:B4*C2:C4"), "F2": ArrayFormula("F2", "=SUM(B2:B4*C2:C4)")}
    found = texts(read(by_openpyxl(arrays | {"G2": "=E4+1"})))
    assert [found[place] for place in ("E2", "E3", "E4", "F2", "G2")] == ["3", "0.75", "20", "23.75", "21"]


@pytest.mark.parametrize("is_1904", [False, True])
def test_dates(is_1904):
    def fill(workbook, sheet):
        day, clock = (workbook.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "h:mm"))
        sheet.write_row("A1", [date(2024, 1, 31), "=EDATE(A1,1)", "=DATE(2025,1,2)"], day)
        sheet.write_row("D1", ["=YEAR(A1)", "=B1-A1"])
        sheet.write("F1", "=TIME(8,30,0)", clock)

    found = list(texts(read(by_xlsxwriter(fill, date_1904=is_1904))).values())
    assert found == ["2024-01-31", "2024-02-29", "2025-01-02", "2024", "29", "08:30:00"]


def test_cached_values_stay_and_only_the_placeholders_among_them_are_calculated():
    def fill(_, sheet):
        sheet.write_column("A1", [1, 2])
        sheet.write_formula("A3", "=SUBTOTAL(9,A1:A2)", value=99)
        sheet.write_column("A4", ["=SUBTOTAL(9,A1:A3)", "=A3+1", "=A1-1", "=MYMACRO()"])

    sheet = read(by_xlsxwriter(fill))
    assert list(texts(sheet).values()) == ["1", "2", "99", "3", "100", "0", "0"]
    assert sheet.rows[sheet.cell_is_calculated].tolist() == [4, 5]
    assert [(problem.code, problem.severity, problem.row_no) for problem in sheet.problems] == [
        ("unchecked_zero", "warning", 7)
    ]


def test_subtotal_knows_hidden_rows():
    def hide(workbook):
        workbook.active.row_dimensions[4].hidden = True

    found = texts(read(by_openpyxl({"E1": "=SUBTOTAL(109,B2:B4)", "F1": "=SUBTOTAL(9,B2:B4)"}, hide)))
    assert (found["E1"], found["F1"]) == ("5", "10")


def test_a_subtotal_never_counts_another():
    column = {"E1": 5, "E2": "=SUBTOTAL(9,E1:E1)", "E3": "=SUBTOTAL(9,E1:E2)"}
    assert texts(read(by_openpyxl(column)))["E3"] == "5"
    sheet = read(by_openpyxl(column | {"E2": "=ROUND(SUBTOTAL(9,E1:E1),2)"}))
    assert (texts(sheet)["E2"], texts(sheet)["E3"], problem_codes(sheet)) == ("5", None, ["uncalculated_formula"])


def test_a_workbook_that_rounds_as_displayed_is_not_calculated_otherwise():
    sheet = read(by_openpyxl({}, lambda workbook: setattr(workbook.calculation, "fullPrecision", False)))
    assert (texts(sheet)["B4"], problem_codes(sheet)) == (None, ["uncalculated_formula"])


def test_an_xls_from_a_library():
    def fill(_, sheet):
        sheet.write(0, 0, 4)
        for col, formula in enumerate(["A1", 'IF(B1>3,"many","few")'], 1):
            sheet.write(0, col, xlwt.Formula(formula))

    assert texts(read(by_xlwt(fill))) == {"A1": "4", "B1": "4", "C1": "many"}


def test_an_ods_with_a_name_and_a_sheet_that_excel_could_not_name_so():
    long_name = "Prices of all the things that we sell"
    content = ods_content(f"""
        <table:table table:name="{long_name}"><table:table-row>
          <table:table-cell office:value-type="float" office:value="4"/></table:table-row></table:table>
        <table:table table:name="Sum"><table:table-row>
          <table:table-cell table:formula="of:=SUM(Price;1)"/></table:table-row></table:table>
        <table:named-expressions>
          <table:named-range table:name="Price" table:cell-range-address="$'{long_name}'.$A$1"/>
        </table:named-expressions>""")
    assert texts(sheets_of(content)[1]) == {"A1": "5"}
