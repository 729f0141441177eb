"""usage: serve.py MODE COMMAND...

Runs the command with DEBUGINFOD_URLS naming only a server on loopback, which is gone when the command ends.

    real    debuginfod, on the folder `served`
    wrong   answers every request with the file `reply`
    cut     sends half of that file, and hangs up
    stall   never answers
    down    refuses connections

The mocks add each request to the file `requests`.
"""
import http.server
import os
import socket
import subprocess
import sys
import threading

mode, command = sys.argv[1], sys.argv[2:]
environment = {name: value for name, value in os.environ.items()
               if not name.startswith("DEBUGINFOD_") and not name.lower().endswith("_proxy")}


class Mock(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("requests", "a") as log:
            print(self.path, file=log)
        if mode == "stall":
            self.rfile.read()
            return
        with open("reply", "rb") as reply:
            body = reply.read()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:len(body) // 2] if mode == "cut" else body)

    def log_message(self, *_):
        pass


def run(port):
    return subprocess.call(command, env=dict(environment, DEBUGINFOD_URLS=f"http://127.0.0.1:{port}", DEBUGINFOD_TIMEOUT="1" if mode == "stall" else "60",
                                             DEBUGINFOD_RETRY_LIMIT="0", DEBUGINFOD_CACHE_PATH=os.path.abspath("cache")))


if mode == "real":
    # debuginfod listens on every interface, so the caller gives it a network of its own that has only loopback.
    port = 8002
    server = subprocess.Popen(["debuginfod", "-vvv", "-F", "-d", ":memory:", "-p", str(port), "served"], env=environment,
                              stderr=subprocess.PIPE, text=True)
    try:
        awaited = len([name for _, _, names in os.walk("served") for name in names if not name.endswith((".c", ".h"))])
        for line in server.stderr:
            awaited -= "recorded buildid=" in line
            if awaited == 0:
                break
        threading.Thread(target=server.stderr.read, daemon=True).start()
        sys.exit(run(port))
    finally:
        server.kill()
elif mode == "down":
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        sys.exit(run(unheard.getsockname()[1]))
else:
    mock = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    sys.exit(run(mock.server_address[1]))
