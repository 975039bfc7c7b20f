"""`podsim record`, as its user runs it. PODSIM is the program; this Python has PyTorch and Transformers."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def line_of(script: str, comment: str) -> str:
    lines = (HERE / script).read_text().splitlines()
    return f"{script}:{next(i for i, line in enumerate(lines, 1) if line.endswith(f'# {comment}'))}"


def podsim(*arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([os.environ["PODSIM"], *arguments], capture_output=True, text=True, timeout=600)


class Record(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scenario = os.path.join(folder.name, "job.yaml")

    def record(self, script: str, *arguments: str, patience: str = "60 s") -> Any:
        """The summary of the scenario's run."""
        options = ["--ranks", "4", "-o", self.scenario, "--python", sys.executable, "--patience", patience]
        self.recorded = podsim("record", *options, "--", str(HERE / script), *arguments)
        self.assertEqual(self.recorded.returncode, 0, self.recorded.stderr)
        return json.loads(podsim("run", self.scenario, "--json").stdout)

    def assert_blames(self, summary: Any, cause: str, ranks: list[int]) -> None:
        found = [(diagnosis["cause"], diagnosis["ranks"]) for diagnosis in summary.get("diagnoses", [])]
        self.assertEqual(found, [(cause, ranks)], self.recorded.stdout)

    def assert_sound(self, summary: Any) -> None:
        self.assertEqual(summary["outcome"], "completed", self.recorded.stderr + self.recorded.stdout)
        explored = podsim("explore", self.scenario)
        self.assertEqual(explored.returncode, 0, explored.stdout)

    def test_a_correct_job_gets_right_values_and_no_alarm(self) -> None:
        self.assert_sound(self.record("healthy.py"))

    def test_a_skipped_call_is_found_even_in_a_pair(self) -> None:
        summary = self.record("planted.py", "skip")
        self.assert_blames(summary, "missing-call", [2])
        self.assertIn(line_of("planted.py", "skipped"), summary["diagnosis"]["explanation"])

    def test_a_lost_send_names_its_two_ends(self) -> None:
        self.assert_blames(self.record("planted.py", "lost"), "unmatched-p2p", [1, 2])

    def test_a_deadlock_that_buffering_hides(self) -> None:
        summary = self.record("planted.py", "send")
        self.assertEqual([diagnosis["ranks"] for diagnosis in summary["diagnoses"]], [[0, 1], [2, 3]])

    def test_a_stalled_rank_is_stopped_and_no_process_is_left(self) -> None:
        self.assert_blames(self.record("planted.py", "stall", self.scenario, patience="1 s"), "missing-call", [2])
        self.assertIn(line_of("planted.py", "stalls"), self.recorded.stdout)
        self.assertEqual(subprocess.run(["pgrep", "-f", self.scenario], capture_output=True).stdout, b"")

    def test_a_long_sleep_counts_against_the_scripts_timeout(self) -> None:
        summary = self.record("planted.py", "sleep")
        self.assert_blames(summary, "slow-rank", [2])
        self.assertAlmostEqual(summary["time_s"], 300, 1)

    def test_a_crash_gives_its_traceback(self) -> None:
        self.assert_blames(self.record("planted.py", "raise"), "exception", [2])
        self.assertIn('[rank2]:     raise ValueError("a bad batch")', self.recorded.stderr)

    def test_two_ranks_on_one_device(self) -> None:
        self.assert_blames(self.record("planted.py", "device"), "duplicate-device", [0, 3])

    def test_threads_race_unless_joined(self) -> None:
        self.record("planted.py", "race")
        self.assertEqual(podsim("explore", self.scenario).returncode, 1)
        self.assert_sound(self.record("planted.py", "joined"))

    def test_a_transformers_trainer(self) -> None:
        self.assert_sound(self.record("trainer.py"))
        diagnosis = self.record("trainer.py", "--plant")["diagnosis"]
        self.assertEqual(diagnosis["ranks"], [0])
        self.assertIn(line_of("trainer.py", "planted"), diagnosis["explanation"])


if __name__ == "__main__":
    unittest.main()
