"""A paho client set up from `[mqtt]`."""

import socket
import ssl
from collections.abc import Iterable
from typing import Any

from paho.mqtt.client import PUBACK, Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from dgawatch.errors import InputError
from dgawatch.plugins import MAX_MESSAGE_BYTES
from dgawatch.settings.service import Mqtt

RECEIVE_MAXIMUM = 1000
_NEVER_EXPIRES = 0xFFFFFFFF
_CHUNK = 1 << 16
# Room for the longest topic and properties beside a payload that is still over the limit.
_KEPT_OF_A_PACKET = MAX_MESSAGE_BYTES + 4 * _CHUNK


def new_client(mqtt: Mqtt, client_id: str) -> Client:
    """An unconnected client with no lasting session, for a look at the broker."""
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5 if mqtt.protocol == "5" else MQTTv311)
    _secure(client, mqtt)
    return client


class Session(Client):
    """One connection of the agent's lasting session, driven by the agent's own loop.

    paho makes three system calls for each message that it reads and one for each acknowledgement, and holds a packet
    of any size in memory. Two of its private methods are used here to change that; tests against Mosquitto cover both.
    """

    def __init__(self, mqtt: Mqtt, client_id: str) -> None:
        five = mqtt.protocol == "5"
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if five else False,
            protocol=MQTTv5 if five else MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        _secure(self, mqtt)
        self._mqtt = mqtt
        self._chunk, self._taken = b"", 0
        self.drained = True  # False while bytes may wait where select() does not see them

    def open(self) -> None:
        """Blocks for the name lookup, TCP and TLS."""
        options: dict[str, Any] = {}
        if self._mqtt.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = _NEVER_EXPIRES
            properties.ReceiveMaximum = RECEIVE_MAXIMUM
            options = {"clean_start": False, "properties": properties}
        self.connect(self._mqtt.host, self._mqtt.port, self._mqtt.keepalive_s, **options)
        if isinstance(opened := self.socket(), socket.socket):
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def acknowledge(self, packets: Iterable[int]) -> None:
        """PUBACK for each of these packet ids, in order and in one write."""
        self._packet_queue(PUBACK, b"".join([(0x4002_0000 | packet).to_bytes(4) for packet in packets]), 0, 1)

    def _sock_recv(self, bufsize: int) -> bytes:
        if self._taken >= len(self._chunk):
            del self._in_packet["packet"][_KEPT_OF_A_PACKET:]
            self.drained = True
            self._chunk, self._taken = super()._sock_recv(_CHUNK), 0
            self.drained = False
        start = self._taken
        self._taken = start + bufsize
        return self._chunk[start : self._taken]


def _secure(client: Client, mqtt: Mqtt) -> None:
    if mqtt.username:
        client.username_pw_set(mqtt.username, mqtt.password.reveal() if mqtt.password else None)
    if not mqtt.encrypted:
        return
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=mqtt.ca_file)
        if mqtt.cert_file:
            key = "cert_file and key_file"
            # An empty passphrase makes a locked key an error, where OpenSSL would wait at a prompt.
            context.load_cert_chain(mqtt.cert_file, mqtt.key_file, password="")
    except OSError as error:
        raise InputError(f"mqtt: cannot use {key}, which must be unlocked PEM files: {error}") from error
    client.tls_set_context(context)
