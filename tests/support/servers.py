"""Real servers on loopback for the plugins to talk to: Modbus, HTTP and SMTP."""

import asyncio
import email
import email.policy
import json
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from support.broker import free_port


def words(code, *values):
    """The registers that hold these values, high word first. `code` is a struct format letter."""
    packed = struct.pack(f">{len(values)}{code}", *values)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def certificate(folder, name="127.0.0.1"):
    """A server's TLS context, and the file of the authority that signed it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return context, str(folder / "authority.pem")


class ModbusDevice:
    """Device 1. `registers` start at address 0 in both tables, and may be replaced while it runs."""

    def __init__(self, registers):
        self.registers, self.port, self.requests = registers, free_port(), []
        self.after_request = lambda: None

    async def _answer(self, function, start, address, count, current, written):
        current[: len(self.registers)] = self.registers
        self.requests.append((function, address, count))
        self.after_request()

    async def _start(self):
        block = SimData(0, values=list(self.registers), datatype=DataType.REGISTERS)
        device = SimDevice(1, simdata=[block], action=self._answer)
        self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port))
        await self._server.serve_forever(background=True)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result(60)
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result(60)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class WebServer:
    """Answers each request with `status`, and keeps it in `requests` as (status, path, headers, JSON)."""

    def __init__(self, status=204, tls=None):
        self.status, self.requests = status, []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["Content-Length"])), outer.status
                outer.requests.append((status, self.path, self.headers, json.loads(body)))
                self.send_response(status, f"{self.path} {self.headers['Authorization']}")  # as careless servers do
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def do_GET(self):
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    @property
    def accepted(self):
        return [event for status, _, _, event in list(self.requests) if status < 300]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class MailServer:
    """Keeps each letter as (readers, message). `refuse` maps a reader to the server's answer."""

    def __init__(self, login=None, **options):
        self.port, self.letters, self.refuse = free_port(), [], {}

        def authenticate(server, session, envelope, mechanism, given):
            right = (given.login.decode(), given.password.decode()) == login
            return AuthResult(success=right, handled=False, message=None if right else f"535 {given.password}")

        if login:
            options |= {"authenticator": authenticate, "auth_required": True}
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="mail", **options)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refuse:
            envelope.rcpt_tos.append(address)
        return self.refuse.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.letters.append((envelope.rcpt_tos, message))
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()
