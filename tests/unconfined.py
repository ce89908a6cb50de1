"""Run a command as on a system with no Landlock: `python -m tests.unconfined leakaudit demo`.

The kernel answers Landlock's calls as one built without it does, for the command and all that it
starts. Nothing in leakaudit is patched.
"""

import errno
import os
import sys

import pyseccomp

LANDLOCK_CALLS = ("landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self")

if __name__ == "__main__":
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for call in LANDLOCK_CALLS:
        rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), call)
    rules.load()
    os.execvp(sys.argv[1], sys.argv[1:])
