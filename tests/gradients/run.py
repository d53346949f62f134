#!/usr/bin/env python3
"""run.py GENERATOR PDCC: compiles and runs the module in which gradients check themselves."""

import subprocess
import sys
import tempfile
from pathlib import Path

generator, pdcc = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch:
    module = Path(scratch) / "gradients.pdir"
    module.write_bytes(subprocess.check_output([generator]))
    sys.exit(subprocess.run([pdcc, "run", module]).returncode)
