"""Loopback connections that count their bytes, so that "nothing more will arrive" is known and not guessed."""

import socket
from collections.abc import Container
from typing import Any
from weakref import WeakKeyDictionary

from attrs import define

LOOPBACK = "127.0.0.1"


@define
class _Traffic:
    sent: int = 0
    received: int = 0


_TRAFFIC: WeakKeyDictionary[socket.socket, _Traffic] = WeakKeyDictionary()


class _Counting(socket.socket):
    __slots__ = ()  # With the layout of a plain socket, one that is already in use can become one of these.

    def send(self, *arguments: Any) -> int:
        _TRAFFIC[self].sent += (count := super().send(*arguments))
        return count

    def sendmsg(self, *arguments: Any) -> int:
        _TRAFFIC[self].sent += (count := super().sendmsg(*arguments))
        return count

    def recv(self, *arguments: Any) -> bytes:
        _TRAFFIC[self].received += len(data := super().recv(*arguments))
        return data

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        _TRAFFIC[self].received += (count := super().recv_into(*arguments, **options))
        return count


class Network:
    def __init__(self) -> None:
        self._listeners: dict[object, socket.socket] = {}
        self._unpaired: dict[tuple[object, object], socket.socket] = {}  # By (own address, other address).
        self._directions: list[tuple[socket.socket, socket.socket]] = []
        self._callers: dict[object, socket.socket] = {}  # By their own address.
        self.connecting = 0

    def listen(self) -> socket.socket:
        network = self

        class Listener(socket.socket):
            def accept(self) -> tuple[socket.socket, Any]:
                connection, client = super().accept()
                network.watch(connection, client)
                return connection, client

        listener = Listener()
        listener.bind((LOOPBACK, 0))
        listener.listen()
        self._listeners[listener.getsockname()] = listener
        return listener

    def watch(self, end: socket.socket, other_address: object) -> None:
        end.__class__, _TRAFFIC[end] = _Counting, _Traffic()
        if other_address in self._listeners:
            self._callers[end.getsockname()] = end
        if other := self._unpaired.pop((other_address, end.getsockname()), None):
            self._directions += [(end, other), (other, end)]
        else:
            self._unpaired[end.getsockname(), other_address] = end

    def has_hung_up(self, caller: object) -> bool:
        return caller in self._callers and self._callers[caller].fileno() < 0

    def in_transit(self, reading: Container[int]) -> bool:
        """Whether the kernel still owes a connection, bytes or an end of file to a descriptor that is being read."""
        unaccepted = (self._listeners[address] for _, address in self._unpaired if address in self._listeners)
        behind = (
            receiver
            for sender, receiver in self._directions
            if sender.fileno() < 0 or _TRAFFIC[sender].sent > _TRAFFIC[receiver].received
        )
        return self.connecting > 0 or any(one.fileno() in reading for one in (*unaccepted, *behind))

    def close(self) -> None:
        for one in (*self._listeners.values(), *self._unpaired.values(), *(end for end, _ in self._directions)):
            one.close()
