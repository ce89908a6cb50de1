"""Exit statuses."""

ERROR = 2
FOR_VERDICT = {"pass": 0, "fail": 1, "inconclusive": 3}
