"""SSP systems, against closed forms."""

import math
import unittest
import warnings
import zipfile

import saltus
import units
from ssp_documents import RESOURCES, STRUCTURE
from support import PackageTest, assert_close

TANK = """model Tank
  parameter Real tau(unit = "s") = 1, first(unit = "K") = 300;
  input Real outside(unit = "K");
  Real T(start = first, unit = "K");
equation
  tau * der(T) = outside - T;
end Tank;
"""
GAUGE = """model Gauge
  parameter Real gain = 1;
  input Real reading(unit = "degC");
  Real shown = gain * reading;
end Gauge;
"""
CELSIUS = 20 + 60 * math.exp(-2)


class Systems(PackageTest):
    def system(self, old="", new=""):
        self.assertIn(old, STRUCTURE)
        with zipfile.ZipFile(self.folder / "plant.ssp", "w") as archive:
            archive.writestr("SystemStructure.ssd", STRUCTURE.replace(old, new))
            for name, text in RESOURCES.items():
                archive.writestr(f"resources/{name}", text)
            archive.write(units.by_saltus(TANK), "resources/tank.fmu")
            archive.write(units.by_saltus(GAUGE), "resources/gauge.fmu")
        return self.folder / "plant.ssp"

    def test_parameter_sets_mappings_units_and_subsystems(self):
        final = saltus.load(self.system()).run().final
        assert_close(final["room.tank.T"], 273.15 + CELSIUS)
        assert_close(final["gauge.shown"], 0.5 * (1.8 * CELSIUS + 32))

    def test_conversion_can_be_suppressed(self):
        file = self.system(
            'endConnector="reading"', 'endConnector="reading" suppressUnitConversion="true"'
        )
        assert_close(
            saltus.load(file).run().final["gauge.shown"], 0.5 * (1.8 * (273.15 + CELSIUS) + 32)
        )

    def test_a_case_fits_it_and_adds_a_part(self):
        case = saltus.load(
            self.system(),
            model={
                "parts": {"again": {"file": str(units.by_saltus(GAUGE))}},
                "connect": [["gauge.shown", "again.reading"]],
            },
            time={"step": 0.1},
            parameters={"room.tank.tau": {}},
            data={"time": [1.0], "again.shown": [0.5 * (1.8 * (20 + 60 / math.e) + 32)]},
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", saltus.SaltusWarning)
            assert_close(case.fit().parameters["room.tank.tau"], 1, 1e-6)

    def test_what_is_left_open_or_unused_is_named(self):
        with self.assertWarns(saltus.SaltusWarning):
            said = " ".join(saltus.load(self.system('"air"', '"wind"')).run().warnings)
        self.assertRegex(said, r"my values\.ssv:3: the system has no 'room\.air'")
        self.assertRegex(said, "'room.tank', the input 'outside' is not connected")

    def test_faults_are_named_by_line(self):
        for old, new, pattern in [
            (
                '"reading"',
                '"raeding"',
                r"\.ssd:34: there is no connector 'gauge.raeding'; did you mean",
            ),
            ('"reading"', '"shown"', ":34:.*both give values"),
            ('K="1" offset', 'm="1" offset', "in 'degC' cannot become one in 'K'"),
            ("resources/gauge.fmu", "resources/other.fmu", "holds no file 'resources/other.fmu'"),
            ("resources/gauge.fmu", "../gauge.fmu", "holds no file"),
            ("resources/gauge.fmu", "file:///gauge.fmu", ":11:.*outside the archive"),
            ("ssc:LinearTransformation", "ssc:IntegerMappingTransformation", "not supported"),
        ]:
            with self.assertRaisesRegex(saltus.InputError, pattern):
                saltus.load(self.system(old, new))


if __name__ == "__main__":
    unittest.main(verbosity=2)
