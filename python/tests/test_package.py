"""The package against the real binary. Times are those of bytes over bandwidth."""

import gc
import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy

import podsim

# A ring all-reduce between two chips moves its size each way.
PAIR: dict[str, Any] = {
    "system": {"fabric": [{"kind": "switch", "size": 2, "bandwidth": "1 GB/s"}]},
    "workload": {"kind": "collective", "op": "all_reduce", "size": "2 GB", "algorithm": "ring"},
}
BANDWIDTH = "system.fabric.0.bandwidth"


class PackageTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def test_a_run_has_its_summary_and_its_own_rows(self) -> None:
        db = "it's 100% #1?.db"
        first = podsim.run(PAIR, db=db)
        second = podsim.run(first, set={BANDWIDTH: "4 GB/s"}, db=db)
        self.assertEqual((first.summary["time_s"], second.summary["time_s"]), (2, 0.5))
        self.assertEqual(list(first.table("ops").end_s), [2, 2])
        self.assertEqual(list(second.table("ops", rank=numpy.int64(1)).end_s), [0.5])
        self.assertEqual(podsim.load(db).params, {BANDWIDTH: "4 GB/s"})
        self.assertEqual(podsim.runs(db).time_s.to_dict(), {1: 2, 2: 0.5})
        self.assertEqual(os.listdir(), [db])

    def test_without_a_database_the_run_keeps_a_temporary_one(self) -> None:
        run = podsim.run(PAIR)
        self.assertEqual(len(run.table("ranks")), 2)
        path = run.db.path
        del run
        gc.collect()
        self.assertFalse(path.exists())

    def test_runs_that_share_a_database_find_their_own_rows(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            runs = pool.map(lambda size: podsim.run(PAIR, set={"workload.size": size * 1e9}, db="r.db"), range(1, 9))
        self.assertEqual([run.table("ops").end_s[0] for run in runs], list(range(1, 9)))

    def test_a_dict_names_files_in_the_working_folder_and_text_stays_text(self) -> None:
        Path("m.csv").write_text("src,dst,size\n0,1,3 GB\n")
        name = "a: [b], #c 'd' \"é\" 🚀"
        run = podsim.run({**PAIR, "workload": {"kind": "traffic", "file": "m.csv"}}, set={"name": name})
        self.assertEqual((run.summary["time_s"], run.summary["name"]), (3, name))
        names = [name, "x,y]", "1..3"]
        self.assertEqual(list(podsim.sweep(PAIR, {"name": names}).table()["name"]), names)

    def test_a_sweep_is_ranked(self) -> None:
        podsim.run(PAIR, db="s.db")
        sweep = podsim.sweep(
            PAIR, {BANDWIDTH: ["1 GB/s", "4 GB/s"], "workload.size": numpy.array([1e9, 8e9])}, db="s.db"
        )
        self.assertEqual(list(sweep.table().time_s), [0.25, 1, 2, 8])
        self.assertEqual(sweep.runs[0].params, {BANDWIDTH: "4 GB/s", "workload.size": 1e9})

    def test_a_plan_gives_settings_to_run(self) -> None:
        workload = {"kind": "training", "model": "llama3-8b", "seq_len": 2048, "global_batch": 8}
        scenario = {"system": {"preset": "dgx-h100"}, "workload": workload}
        plan = podsim.plan(scenario, {"tp": [2, 4], "cp": [1], "pp": [1], "sharding": ["zero1"]}, top=2)
        self.assertEqual(podsim.run(scenario, set=plan.best).summary["step_time_s"], plan.table().step_time_s[0])

    def test_advice_can_be_run_and_compared(self) -> None:
        slow = podsim.run(PAIR, set={"faults": [{"kind": "link-slow", "chip": 0, "tier": 0, "factor": 0.25}]})
        mended = podsim.run(slow, set=slow.analyze(what_if=True, time_limit=600)["what_if"][0]["set"])
        self.assertEqual(slow.compare(mended)["difference_s"], 2 - 8)

    def test_a_hang_is_a_result_unless_checked(self) -> None:
        hang = {**PAIR, "workload": {"kind": "program", "ops": [{"ranks": 0, "op": "barrier"}]}}
        self.assertEqual(podsim.run(hang).outcome, "hang")
        with self.assertRaises(podsim.JobFailed) as caught:
            podsim.run(hang, check=True)
        self.assertEqual(caught.exception.run.outcome, "hang")

    def test_errors_are_exceptions_and_warnings_are_warnings(self) -> None:
        with self.assertRaisesRegex(podsim.InputError, "^scenario: sytem: unknown key"):
            podsim.run({**PAIR, "sytem": 1})
        with self.assertRaisesRegex(podsim.InputError, "-absent.yaml"):
            podsim.run("-absent.yaml")
        with self.assertRaises(podsim.WriteError):
            podsim.run(PAIR, db="absent/r.db")
        with self.assertRaisesRegex(podsim.InputError, "no view"):
            podsim.run(PAIR).table("ops; DROP TABLE runs")
        with self.assertRaisesRegex(podsim.InputError, "absent.db"):
            podsim.load("absent.db")
        with mock.patch.dict(os.environ, PODSIM="./absent"), self.assertRaisesRegex(podsim.PodsimError, "set PODSIM"):
            podsim.run(PAIR)
        with self.assertWarnsRegex(podsim.PodsimWarning, "has no effect"):
            podsim.run(PAIR, set={"faults": [{"kind": "chip-down", "chip": 0, "at": "1 h"}]})
        self.assertEqual(os.listdir(), [])
