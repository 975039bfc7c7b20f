"""Compares message times with htsim's: packets.py PODSIM FOLDER. Exits with 1 if a figure is over 10% off."""

import csv
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TOLERANCE = 0.1


def finish_times_us(podsim, scenario, transport):
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "run.db")
        options = ["-o", database, "--detail", "messages", "--set", f"system.transport={transport}"]
        subprocess.run([podsim, "run", scenario, *options], check=True, stdout=subprocess.DEVNULL)
        rows = sqlite3.connect(database).execute("SELECT (end_s - start_s) * 1e6 FROM messages ORDER BY message_id")
        return [time_us for (time_us,) in rows]


def errors(podsim, folder, transport):
    for row in csv.DictReader((folder / "results.csv").read_text().splitlines()):
        times_us = finish_times_us(podsim, folder / f"{row['case']}.yaml", transport.format_map(row))
        group = times_us[int(row["first_message"]) :][: int(row["messages"])]
        for column, measure in (("median_finish_us", statistics.median), ("last_finish_us", max)):
            if row[column]:
                yield abs(measure(group) / float(row[column]) - 1)


def report(name, transport):
    found = list(errors(sys.argv[1], Path(sys.argv[2]), transport))
    close = sum(error <= TOLERANCE for error in found)
    print(f"{name}: {close} of {len(found)} within 10%; median {statistics.median(found):.1%}, worst {max(found):.1%}")
    return close == len(found)


report("fair", "fair")
sys.exit(not report("lossless", "{{kind: lossless, pause: {pause}, resume: {resume}}}"))
