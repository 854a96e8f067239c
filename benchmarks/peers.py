"""What xlindy is timed against: `python peers.py PEER FILE...`. The first two only read."""

import importlib
import sys
import warnings
from pathlib import Path


def with_pandas(path: Path) -> None:
    import pandas as pd

    pd.read_excel(path, sheet_name=None, header=None, engine="openpyxl")


def with_calamine(path: Path) -> None:
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_path(path)
    for name in workbook.sheet_names:
        workbook.get_sheet_by_name(name).to_python()


def with_docling(path: Path) -> None:
    backend = importlib.import_module("docling.backend.msexcel_backend").MsExcelDocumentBackend
    formats = importlib.import_module("docling.datamodel.base_models").InputFormat
    document = importlib.import_module("docling.datamodel.document").InputDocument(path, formats.XLSX, backend)
    document._backend.convert()


PEERS = {"pandas": with_pandas, "calamine": with_calamine, "docling": with_docling}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for file in sys.argv[2:]:
        try:
            PEERS[sys.argv[1]](Path(file))
        except ImportError:
            raise
        except Exception as error:
            print(f"{sys.argv[1]} cannot read {Path(file).name}: {error!r}", file=sys.stderr)
