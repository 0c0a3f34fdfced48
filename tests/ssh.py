"""Real OpenSSH keys for tests."""

import subprocess
from pathlib import Path


def keygen(name, passphrase="", kind="ed25519", *more):
    """Make NAME and NAME.pub in the working directory, and give the public line."""
    rounds = ["-a", "1"]
    subprocess.run(
        ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", name, *rounds, *more], check=True
    )
    return Path(f"{name}.pub").read_text()
