"""Daily practice: sessions and their reflections, stages, and a safe task for the day."""

from inner_os.practice.allowlist import Allowlist
from inner_os.practice.blocklist import Blocklist
from inner_os.practice.service import Practice
from inner_os.practice.status import Next, Status
from inner_os.practice.tasks import Task

__all__ = ["Allowlist", "Blocklist", "Next", "Practice", "Status", "Task"]
