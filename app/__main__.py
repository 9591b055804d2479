"""Started by the supervisor, with the descriptor of the listening socket."""

import socket
import sys
from types import FrameType

import uvicorn

from ttsjudge import logs
from ttsjudge.app.factory import create_app
from ttsjudge.settings import Settings


def main() -> None:
    settings = Settings()
    logs.configure(settings, "api")
    app = create_app(settings)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.service.closing = True  # Long polls answer now, so that they do not hold up the exit.
            super().handle_exit(sig, frame)

    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=30)
    Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


main()
