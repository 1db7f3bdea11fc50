"""Workbooks that two other libraries write, and dated tables. All data is synthetic."""

import datetime as dt
import unittest
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import saltus
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from support import PackageTest, assert_close

NOON = dt.datetime(2024, 2, 29, 12)
TIMES = [0, 0.25, 1.5, 4]
VALUES = [1.234, 0.5, 1e-7, 950]
CLOCK = "model M parameter Real a = 1; Real x = a * time; end M;"
PUMP = "model M input Real u; Real x(start = 0); equation der(x) = u; end M;"


class Workbooks(PackageTest):
    def load(self, text=CLOCK, **tables):
        (self.folder / "m.mo").write_text(text)
        return saltus.load(self.folder / "m.mo", **tables)

    def assert_clean(self, file, **keys):
        found = self.load(data={"file": file, **keys}).run().objective
        assert_close(found, np.sum((np.array(TIMES) - VALUES) ** 2) / 2, 1e-14)

    def book(self, times=TIMES, values=VALUES, change=lambda book: None):
        book = openpyxl.Workbook()
        change(book)
        for row in [["A title"], [], [None, "note", "Time", "x\n[m]"]]:
            book.active.append(row)
        for time, value in zip(times, values, strict=True):
            book.active.append([None, '"a\tb', time, value])
        book.save(self.folder / "d.xlsx")
        return self.folder / "d.xlsx"

    def test_numbers_dates_and_durations(self):
        spans = [dt.timedelta(seconds=t) for t in TIMES]
        dates = [NOON + span for span in spans]
        for times in (TIMES, list(map(str, TIMES)), spans, dates):
            self.assert_clean(self.book(times))
        clock = self.book([d.time() for d in dates])
        self.assert_clean(clock, origin=NOON.time())
        with self.assertWarnsRegex(saltus.SaltusWarning, "earliest clock time is taken for time 0"):
            self.assert_clean(clock)
        self.assert_clean(self.book(), decimal=",")
        self.assert_clean(self.book(change=lambda b: b.create_sheet("Notes").append(["Run 2"])))
        self.assert_clean(self.book(dates, change=lambda b: setattr(b, "iso_dates", True)))
        mac = self.book(dates, change=lambda b: setattr(b, "epoch", CALENDAR_MAC_1904))
        self.assert_clean(mac, origin="2024-02-29 12:00")

    def test_formulas_rich_text_and_number_formats(self):
        for inline in (False, True):
            with xlsxwriter.Workbook(self.folder / "d.xlsx", {"constant_memory": inline}) as book:
                book.add_worksheet("Empty")
                sheet = book.add_worksheet()
                sheet.write_rich_string(0, 0, "ti", book.add_format({"bold": True}), "me")
                sheet.write(0, 27, "x")
                for row, (time, value) in enumerate(zip(TIMES, VALUES, strict=True), 1):
                    sheet.write(row, 0, time, book.add_format({"num_format": '[Red]0.0 "days"'}))
                    sheet.write_formula(row, 27, "=A1", None, value)
            self.assert_clean(self.folder / "d.xlsx")

    def test_a_duration_keeps_its_own_zero(self):
        spans = pd.to_timedelta([5, 10], "s")
        for file in (
            pd.DataFrame({"x": [5, 10]}, spans),
            self.book(spans.to_pytimedelta(), [5, 10]),
        ):
            self.assertEqual(self.load(data={"file": file}).run().objective, 0)

    def test_dates_that_show_as_times_and_formulas_never_computed(self):
        for values in (VALUES, ["=1+1"] * 4):
            with xlsxwriter.Workbook(self.folder / "d.xlsx") as book:
                sheet, style = book.add_worksheet(), book.add_format({"num_format": "mm:ss.0"})
                sheet.write_column(
                    0, 0, ["time", *(NOON + dt.timedelta(0, t) for t in TIMES)], style
                )
                sheet.write_column(0, 1, ["x", *values])
            if values is VALUES:
                self.assert_clean(self.folder / "d.xlsx")
        with self.assertRaisesRegex(saltus.InputError, "open the file in a spreadsheet"):
            self.assert_clean(self.folder / "d.xlsx")

    def test_what_cannot_be_read_is_named(self):
        for value, words in (("=A1", r"d.xlsx:5: '=A1'"), ("#DIV/0!", "not a finite number")):
            with self.assertRaisesRegex(saltus.InputError, words):
                self.assert_clean(self.book(values=[1, value, 2, 3]))
        two = self.book(change=lambda book: book.create_sheet("Other").append([1]))
        with self.assertRaisesRegex(saltus.InputError, "several sheets"):
            self.assert_clean(two)
        with self.assertRaisesRegex(saltus.InputError, "did you mean 'Sheet'"):
            self.assert_clean(two, sheet="Sheat")
        self.assert_clean(two, sheet="sheet")
        with zipfile.ZipFile(two, "w") as archive:
            archive.writestr("content.xml", "<a/>")
        with self.assertRaisesRegex(saltus.InputError, "no Excel workbook"):
            self.assert_clean(two)

    def test_an_experiments_tables_share_their_origin(self):
        def frame(name, minutes, values):
            return pd.DataFrame({name: values}, NOON + pd.to_timedelta(minutes, "min"))

        inputs = {"file": frame("u", [0, 1, 3], [2.0, 5.0, 5.0])}
        data = {"file": frame("x", [2, 3], [7.0, 12.0])}
        in_minutes = self.load(PUMP, inputs=inputs, data=data | {"time_unit": "min"})
        self.assertLess(in_minutes.run().objective, 1e-20)
        assert_close(self.load(PUMP, inputs=inputs, data=data).run().final["x"], 720, 1e-12)
        with self.assertRaisesRegex(saltus.InputError, "an experiment has one time"):
            self.load(
                PUMP, inputs=inputs | {"time_unit": "h"}, data=data | {"time_unit": "s"}
            ).run()
        plain = {"file": {"time": [60], "x": [0.0]}}
        with self.assertRaisesRegex(saltus.InputError, "with the key 'origin'"):
            self.load(PUMP, inputs=inputs, data=plain).run()
        later = self.load(PUMP, inputs=inputs | {"origin": "2024-02-29 12:01"}, data=plain)
        assert_close(later.run().final["x"], 300, 1e-12)

    def test_a_window_takes_stamps(self):
        file = pd.DataFrame({"x": [9.0, 1, 2, 9]}, NOON + pd.to_timedelta(range(4), "min"))
        inputs = {"file": pd.DataFrame({"u": [0.0, 0.0]}, file.index[[0, -1]])}

        def run(start, end):
            data = {"file": file, "time_unit": "min", "from": start, "to": end}
            return self.load(PUMP, inputs=inputs, data=data).run().objective

        self.assertEqual(run("2024-02-29 12:01", NOON + dt.timedelta(minutes=2)), run(1, 2))
        self.assertLess(run(1, 2), run(1, 3))
        with self.assertRaisesRegex(saltus.InputError, "write this alike"):
            run("12:01", 2)

    def test_a_sweep_takes_its_members_from_a_workbook(self):
        pd.DataFrame({"a": [3, 1.5]}).to_excel(self.folder / "d.xlsx", index=False)
        found = self.load(time={"stop": 2}).sweep(file=self.folder / "d.xlsx", outputs=["x"])
        assert_close(found.members["x"][:, -1], [6, 3], 1e-14)


if __name__ == "__main__":
    unittest.main()
