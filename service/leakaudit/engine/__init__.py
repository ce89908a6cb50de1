"""The request, the report, and the steps that lead from one to the other."""
