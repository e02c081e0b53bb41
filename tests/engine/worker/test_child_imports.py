"""Every job waits for a child to start, so a child imports only the stages that it is sent."""

import subprocess
import sys


def test_a_child_starts_without_the_list_of_all_stages():
    program = "import sys, molbag.engine.worker.child; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "molbag.engine.worker.runner" in imported
    assert "molbag.stages.registry" not in imported
