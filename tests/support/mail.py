"""A real mail server on loopback."""

import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller


class Inbox:
    def __init__(self):
        self.received, self.refused, self.refusal = [], set(), "451 Try again later"
        self.unknown = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refused & set(envelope.rcpt_tos):
            return self.refusal
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def mail_server():
    started = []

    def start(**options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        started.append(Controller(Inbox(), hostname="127.0.0.1", port=port, **options))
        started[-1].start()
        return started[-1].handler, f'[mail]\nhost = "127.0.0.1"\nport = {port}\nsender = "HPC <hpc@example.org>"\n'

    yield start
    for controller in started:
        controller.stop()
