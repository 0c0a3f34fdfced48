"""Keys under each cipher, and keys that only ssh-agent has."""

import socket
import subprocess
import tempfile
import threading
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from ssh import keygen

from inner_os import BadInput, SigningKey
from inner_os.audit import checkpoint, verify


@pytest.fixture
def address(monkeypatch):
    # Not in tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/agent")
        yield f"{folder}/agent"


@pytest.fixture
def agent(address):
    """A real ssh-agent. Gives a function that moves a new key into it."""

    def hold(name):
        line = keygen(name)
        subprocess.run(["ssh-add", "-q", name], check=True)
        Path(name).unlink()
        return line

    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield hold
        process.terminate()


def asked(journal):
    return journal.propose("backlog/1", "add", actor="sam").proposal


@pytest.mark.parametrize("cipher", ["aes256-ctr", "aes256-cbc", "aes256-gcm@openssh.com"])
def test_a_key_opens_under_each_cipher_that_can_be_read(cipher):
    line = keygen("key", "secret", "ed25519", "-Z", cipher)
    assert line.startswith(SigningKey("key", "secret").public_key)
    with pytest.raises(BadInput, match="does not open"):
        SigningKey("key", "wrong")


@pytest.mark.parametrize("cipher", ["aes128-ctr", "chacha20-poly1305@openssh.com"])
def test_any_other_cipher_is_named_with_what_to_do(cipher):
    keygen("key", "secret", "ed25519", "-Z", cipher)
    with pytest.raises(BadInput, match=f"encrypted with '{cipher}'.*ssh-keygen -p.*ssh-add"):
        SigningKey("key", "secret")


def test_the_agent_signs_with_no_private_file(audited, agent, cli):
    audited.add_witness("bo", agent("bo"))
    assert audited.add_witness("cy", agent("cy"), actor="bo", key=SigningKey("bo.pub"))
    assert checkpoint(audited, key=SigningKey("cy.pub")).signature
    proposal = asked(audited)
    assert cli("approve", proposal, "--key-file", "agent:").code == 2
    assert cli("approve", proposal, "--key-file", "agent:", "--actor", "cy").code == 0
    assert [(w.actor, w.signed) for w in audited.proposal(proposal).witnesses] == [("cy", True)]


def test_a_key_that_the_agent_lacks_is_explained(agent):
    keygen("other")
    with pytest.raises(BadInput, match="ssh-add"):
        SigningKey("other.pub")


def test_an_agent_that_is_gone_is_explained(address):
    with pytest.raises(BadInput, match="cannot use the ssh-agent"):
        SigningKey.in_agent()


def strings(*parts):
    return b"".join(len(part).to_bytes(4) + part for part in parts)


class SecurityKey:
    """An agent with one FIDO key, from OpenSSH's PROTOCOL.u2f and the agent protocol's draft."""

    KIND, APPLICATION, TOUCHED = b"sk-ssh-ed25519@openssh.com", b"ssh:", b"\x01\0\0\0\x07"

    def __init__(self):
        self.private = Ed25519PrivateKey.generate()
        self.blob = strings(self.KIND, self.private.public_key().public_bytes_raw(), b"ssh:")
        self.line = f"{self.KIND.decode()} {b64encode(self.blob).decode()}"

    def answer(self, request):
        if request == b"\x0b":
            return b"\x0c" + (1).to_bytes(4) + strings(self.blob, b"comment")
        message = request[len(b"\x0d" + strings(self.blob)) + 4 : -4]
        signed = sha256(self.APPLICATION).digest() + self.TOUCHED + sha256(message).digest()
        return b"\x0e" + strings(strings(self.KIND, self.private.sign(signed)) + self.TOUCHED)

    def serve(self, listener):
        with listener:
            while True:
                with listener.accept()[0] as client, client.makefile("rb") as requests:
                    if not (request := requests.read(int.from_bytes(requests.read(4)))):
                        return
                    client.sendall(strings(self.answer(request)))


def test_a_security_key_signs_through_the_agent_and_a_bad_signature_is_not_stored(journal, address):
    held = SecurityKey()
    listener = socket.create_server(address, family=socket.AF_UNIX)
    threading.Thread(target=held.serve, args=[listener], daemon=True).start()
    journal.add_witness("bo", held.line)
    (key,) = SigningKey.in_agent()
    right, held.private = held.private, Ed25519PrivateKey.generate()
    with pytest.raises(BadInput, match="not valid"):
        journal.approve(asked(journal), key=key)
    held.private = right
    assert journal.approve(asked(journal), key=key).outcome == "applied"
    assert verify(journal).problems == []
    with socket.socket(socket.AF_UNIX) as last:
        last.connect(address)
