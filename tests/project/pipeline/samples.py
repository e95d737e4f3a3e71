"""Tiny files whose links can be worked out by hand."""

import csv
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
HEADER = "rec_id,first_name,middle_name,last_name,gender,birth_date,street_address,suburb,state\n"
# A1 and B1 are the same, A2 and B2 differ by a letter, A3 married, and B4 is A1's twin.
FILES = {
    "a.csv": HEADER
    + "A1,mira,jo,smith,f,5/1/1981,1 oak st,yass,nsw\n"
    + "A2,oren,al,jones,m,2/3/1970,22 elm rd,bega,nsw\n"
    + "A3,nina,,lee,f,9/9/1999,3 ash ct,sale,vic\n",
    "b.csv": HEADER
    + "B1,mira,jo,smith,f,5/1/1981,1 oak st,yass,nsw\n"
    + "B2,oren,al,jonas,m,2/3/1970,22 elm rd,bega,nsw\n"
    + "B3,nina,,park,f,9/9/1999,3 ash ct,sale,vic\n"
    + "B4,kate,jo,smith,f,5/1/1981,1 oak st,yass,nsw\n",
    "t.csv": "A1,B1\nA2,B2\nA3,B3\n",
}
TINY = "a.csv", "b.csv", "--truth", "t.csv"


def run_python(*arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def read_rows(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
