"""One varied sample of each format: the readers' tests say what is in it, and the fuzzer mutates it."""

from datetime import date

import xlwt

from support.cells import by_xlsxwriter, by_xlwt, ods, xlsb, xlsb_record, xml2003


def xlsx_sample():
    def fill(workbook, sheet):
        header = {"bold": True, "italic": True, "underline": 1, "font_size": 14, "font_color": "#FF0000"}
        header |= {"bg_color": "#FFFF00", "pattern": 1, "align": "right", "valign": "top", "indent": 2}
        sheet.merge_range("A1:C1", "Sales", workbook.add_format(header | {"text_wrap": True, "bottom": 6, "left": 1}))
        sheet.write_rich_string("A2", "Total", workbook.add_format({"font_script": 1}), "1)")
        sheet.write("B2", date(2024, 3, 1), workbook.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write_formula("C2", "=SUM(A5:A7)", None, 6)
        sheet.add_table("A4:B7", {"data": [[1, True], [2, "x"], [3, 4.5]]})
        sheet.autofilter("D4:E9")
        sheet.set_row(4, 30, None, {"hidden": True, "level": 2})
        sheet.set_column("B:B", None, None, {"hidden": True})
        sheet.set_column_pixels("C:C", 140)
        sheet.freeze_panes(2, 1)
        sheet.right_to_left()
        workbook.add_worksheet("Empty").hide()
        chart = workbook.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$5:$A$7"})
        workbook.add_chartsheet("Chart").set_chart(chart)

    return by_xlsxwriter(fill)


def xls_sample(bare=False):
    def fill(workbook, sheet):
        header = "font: bold on, colour red, height 280; pattern: pattern solid, fore_colour yellow; "
        sheet.write_merge(
            0, 0, 0, 2, "Sales", xlwt.easyxf(header + "align: horiz right, indent 2; border: bottom double")
        )
        sheet.write_rich_text(1, 0, ["Total", ("1)", xlwt.easyfont("escapement superscript"))])
        sheet.write(1, 1, date(2024, 3, 1), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
        sheet.write(1, 2, xlwt.Formula("SUM(A3:A4)*2"))
        sheet.write(2, 0, 1.5)
        sheet.write(2, 1, True)
        sheet.row(2).set_cell_error(2, "#DIV/0!")
        sheet.row(2).hidden, sheet.row(2).level, sheet.row(2).height = True, 2, 600
        sheet.col(1).hidden, sheet.col(2).width = True, 20 * 256
        sheet.panes_frozen, sheet.horz_split_pos, sheet.vert_split_pos = True, 2, 1
        sheet.cols_right_to_left = True
        workbook.add_sheet("Empty").visibility = 1

    return by_xlwt(fill, bare)


def ods_sample():
    styles = """
        <number:number-style style:name="n"><number:number number:min-integer-digits="5"/></number:number-style>
        <style:style style:name="code" style:family="table-cell" style:data-style-name="n"/>
        <style:style style:name="bold" style:family="table-cell"><style:text-properties fo:font-weight="bold"/>
        </style:style>
        <style:style style:name="head" style:family="table-cell" style:parent-style-name="bold">
          <style:table-cell-properties fo:background-color="#ffff00" fo:border-bottom="0.74pt solid #000000"/>
        </style:style>
        <style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/>
        </style:style>
        <style:style style:name="tall" style:family="table-row"><style:table-row-properties style:row-height="0.5in"/>
        </style:style>"""
    rows = """
        <table:table-column/><table:table-column table:visibility="collapse"/>
        <table:table-row table:style-name="tall">
          <table:table-cell table:style-name="head" table:number-columns-spanned="2" office:value-type="string">
            <office:annotation><text:p>A comment</text:p></office:annotation>
            <text:p><text:s text:c="2"/>Sales</text:p><text:p>net<text:span text:style-name="up">1)</text:span></text:p>
          </table:table-cell><table:covered-table-cell/>
          <table:table-cell table:style-name="code" office:value-type="float" office:value="123"/>
        </table:table-row>
        <table:table-row-group><table:table-row table:number-rows-repeated="2" table:visibility="filter">
          <table:table-cell table:number-columns-repeated="2" office:value-type="percentage" office:value="0.5"/>
        </table:table-row></table:table-row-group>
        <table:table-row>
          <table:table-cell office:value-type="date" office:date-value="2024-03-01T08:30:00"/>
          <table:table-cell office:value-type="time" office:time-value="PT08H30M00S"/>
          <table:table-cell office:value-type="time" office:time-value="PT36H00M00S"/>
          <table:table-cell office:value-type="boolean" office:boolean-value="true"/>
          <table:table-cell table:formula="of:=SUM([.A2:.B3];[$'Q 1'.$A$1])"
            office:value-type="float" office:value="2"/>
          <table:table-cell table:formula="of:=1/0" office:value-type="string" calcext:value-type="error">
            <text:p>#DIV/0!</text:p></table:table-cell>
          <table:table-cell table:formula="of:=[.A2]"/>
        </table:table-row>
        <table:table-row table:number-rows-repeated="1048572" table:style-name="tall">
          <table:table-cell table:style-name="head" table:number-columns-repeated="16384"/></table:table-row>"""
    settings = """<settings><config-item-map-named><config-item-map-entry name="Data">
        <config-item name="VerticalSplitMode">2</config-item><config-item name="VerticalSplitPosition">1</config-item>
        </config-item-map-entry></config-item-map-named></settings>"""
    return ods(rows, styles, **{"settings.xml": settings})


def xlsb_sample(is_1904=False):
    records = [
        xlsb_record(60, "4IH", 1, 1, 20 * 256, 0, 1),
        xlsb_record(0, "2IH2B", 0, 0, 300, 0, 0),
        xlsb_record(7, "3I", 0, 0, 0),
        xlsb_record(0, "2IH2B", 1, 0, 600, 0, 0x12),
        xlsb_record(2, "2Ii", 0, 0, -150 << 2 | 3),
        xlsb_record(5, "2Id", 1, 1, 45352),
        xlsb_record(3, "2IB", 2, 0, 0x07),
        xlsb_record(10, "2IB", 3, 0, 1),
        xlsb_record(17, "I", 0, texts=["next"]),
        xlsb_record(0, "2IH2B", 1048575, 0, 300, 0, 0),
        xlsb_record(9, "2Id", 16383, 0, 2.5),
        xlsb_record(176, "4I", 0, 0, 0, 1),
    ]
    return xlsb(records, is_1904)


def xml2003_sample():
    styles = """
        <Style ss:ID="head"><Font ss:Bold="1"/><Interior ss:Color="#FFFF00" ss:Pattern="Solid"/>
          <Borders><Border ss:Position="Bottom" ss:LineStyle="Continuous" ss:Weight="2"/></Borders></Style>
        <Style ss:ID="long"><NumberFormat ss:Format="[h]:mm"/></Style>"""
    rows = """
        <Column ss:Index="2" ss:Hidden="1" ss:Width="105"/>
        <Row ss:Height="30"><Cell ss:MergeAcross="1" ss:StyleID="head"><Data ss:Type="String">Sales<Sup>a</Sup></Data>
          <Comment><Data>A comment</Data></Comment></Cell><Cell><Data ss:Type="String">00123</Data></Cell></Row>
        <Row ss:Index="3" ss:Hidden="1">
          <Cell><Data ss:Type="DateTime">2024-03-01T00:00:00.000</Data></Cell>
          <Cell><Data ss:Type="DateTime">1899-12-31T08:30:00.000</Data></Cell>
          <Cell ss:StyleID="long"><Data ss:Type="DateTime">1900-01-01T12:00:00.000</Data></Cell>
          <Cell ss:Index="5" ss:Formula="=SUM(R[-2]C:R[-1]C,R1C1,C[-1])"><Data ss:Type="Number">1.5</Data></Cell>
          <Cell><Data ss:Type="Boolean">1</Data></Cell><Cell><Data ss:Type="Error">#N/A</Data></Cell>
          <Cell ss:Formula="=RC[-3]"/></Row>"""
    after = """<WorksheetOptions><Visible>SheetHidden</Visible><FreezePanes/><SplitHorizontal>1</SplitHorizontal>
        </WorksheetOptions><AutoFilter Range="R1C1:R3C3"/>"""
    return xml2003(rows, styles, after).encode()


def html_sample():
    return rb"""<html><head><title>Not shown</title><style>.code {mso-number-format:"\@"} .top {background:#ff0}</style>
        <script>document.write("<table>")</script></head><body><h1>Sales &amp; costs</h1>
        <table><caption>By region</caption>
        <tr class=top><th rowspan=2>Region<th colspan=2>Year<sup>a</sup>
        <tr><th>2023<th>2024
        <tfoot><tr><td><b>Total</b><td x:num="1234.567" x:fmla="=B5">1,235<td>1.50</tfoot>
        <tr style="display:none"><td>North<br>
           east<td class=code>123<td>1.234
        </table><p>Source: us</p></body></html>"""


def csv_sample():
    return 'Lager, März\r\n\r\nArtikel;Preis;Notiz\r\n"Tür; weiß";1,5;"zwei\nZeilen"\r\n00123;12;\r\n'.encode("cp1252")


SAMPLES = {
    "xlsx": xlsx_sample,
    "xls": xls_sample,
    "xlsb": xlsb_sample,
    "ods": ods_sample,
    "xml2003": xml2003_sample,
    "html": html_sample,
    "delimited": csv_sample,
}
