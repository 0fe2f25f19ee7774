"""A real nats-server on loopback, and a relay to it that can be cut."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading

import httpx
from harness import free_port, until


class Broker:
    def __init__(self, folder, *args):
        program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "install nats-server, from Debian or conda-forge"
        self.store, self.port, self.monitor = folder / "jetstream", free_port(), free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.command = [
            program,
            "-js",
            "-sd",
            self.store,
            "-a",
            "127.0.0.1",
            "-p",
            self.port,
            "-m",
            self.monitor,
            *args,
        ]

    def start(self):
        self.process = subprocess.Popen([*map(str, self.command)], stderr=subprocess.DEVNULL)

        def is_up():
            with contextlib.suppress(httpx.TransportError):
                return self.report("healthz")["status"] == "ok"

        until(is_up, "nats-server")
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def report(self, page):
        return json.loads(httpx.get(f"http://127.0.0.1:{self.monitor}/{page}", trust_env=False).text)

    def streams(self):
        accounts = self.report("jsz?streams=true")["account_details"]
        return {stream["name"]: stream["state"] for stream in accounts[0]["stream_detail"]}

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class Relay:
    """While `cut` is set, bytes vanish and no connection is closed, as when a cable is pulled."""

    def __init__(self, broker):
        self.listener, self.cut = socket.create_server(("127.0.0.1", 0)), False
        self.url = f"nats://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, args=[broker.port], daemon=True).start()

    def accept(self, port):
        while True:
            near, _ = self.listener.accept()
            try:
                far = socket.create_connection(("127.0.0.1", port))
            except OSError:
                near.close()
                continue
            for ends in [(near, far), (far, near)]:
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        has_lost_bytes = False
        with contextlib.suppress(OSError):
            while (chunk := source.recv(65536)) and (self.cut or not has_lost_bytes):
                has_lost_bytes |= self.cut
                if not self.cut:
                    sink.sendall(chunk)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
