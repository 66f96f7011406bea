"""Collected rows as arrays."""

import subprocess
import sys

from support import applicants


def test_an_audit_of_a_files_decisions_does_not_wait_for_pandas_to_be_imported():
    applicants().to_csv("people.csv", index=False)
    audit = "fairaudit.audit('people.csv', sensitive='group', decision='decision', positive_is='favorable')"
    code = f"import sys, fairaudit; print({audit}.verdict, 'pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["fail", "False"]
