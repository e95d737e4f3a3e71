"""Time the labelling page from an answer to the next pair, while the model refits.

python benchmarks/labelling_latency.py [RECORDS_A_SIDE]
"""

import html
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from timing import ROOT

from linklab.generate import write_people

ANSWER_COUNT, PAUSE_SECONDS = 60, 0.3


def time_answers(url: str) -> list[float]:
    """Return the seconds that each answer takes, from the request to the whole next page."""
    open_url, headers = (
        build_opener(ProxyHandler({})).open,
        {"Origin": f"http://{urlsplit(url).netloc}"},
    )
    page, times = open_url(url).read().decode(), []
    for number in range(ANSWER_COUNT):
        pair = html.unescape(re.findall(r'name="pair" value="(.*?)"', page)[0])
        form = urlencode({"pair": pair, "answer": "yes" if number % 2 else "no"}).encode()
        start = time.perf_counter()
        page = open_url(Request(url + "answer", form, headers)).read().decode()
        times.append(time.perf_counter() - start)
        time.sleep(PAUSE_SECONDS)
    return times


def main() -> None:
    """Serve generated people, and answer as a fast typist would."""
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    with tempfile.TemporaryDirectory() as directory:
        file_a, file_b, _ = write_people(Path(directory), size, "very-dirty", 0)
        arguments = [str(file_a), str(file_b), "--labels", f"{directory}/labels.csv"]
        command = [sys.executable, "-m", "linklab", "label", *arguments]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                times = time_answers(process.stdout.readline().split()[-1])
            finally:
                process.kill()
    print(f"{2 * size:,} records: median {median(times):.3f} s, maximum {max(times):.3f} s")


if __name__ == "__main__":
    main()
