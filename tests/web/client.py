"""Runs `decant serve`, and asks it questions over loopback."""

import http.client
import json
import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit


class Refusal(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(status, text)
        self.status, self.text = status, text


class Workbench:
    def __init__(self, *arguments: object, folder: Path, program: str | None = None) -> None:
        command = [os.path.abspath(program or os.environ["DECANT"]), "serve", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            self.close()
        self.address = urlsplit(self.url)

    def close(self) -> None:
        """Fails unless it ends cleanly, which under the sanitisers means without leaks."""
        self.process.terminate()
        _, messages = self.process.communicate(timeout=120)
        if self.process.returncode:
            raise Refusal(self.process.returncode, messages)

    def request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[http.client.HTTPResponse, str]:
        """A path that starts with a slash goes without the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=600)
        try:
            connection.request("GET" if body is None else "POST",
                               path if path.startswith("/") else self.address.path + path, body, headers)
            response = connection.getresponse()
            return response, response.read().decode()
        finally:
            connection.close()

    def _answer(self, path: str, body: bytes | None = None) -> Any:
        response, text = self.request(f"api/{path}", body)
        if response.status != 200:
            raise Refusal(response.status, text)
        return json.loads(text)

    def ask(self, route: str, subject: str = "") -> Any:
        return self._answer(f"{route}?of={quote(subject)}")

    def post(self, route: str, **body: object) -> Any:
        return self._answer(route, json.dumps(body).encode())

    def addresses(self) -> dict[str, str]:
        return {name: address for address, _, name in self.ask("functions")}
