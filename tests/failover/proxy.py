"""nginx with the shipped configuration, and a certificate from a studio's own authority."""

import signal
import subprocess

from farmsite.home import is_root
from tests.failover.network import find_program, signal_family
from tests.support.database import ROOT

# What the distribution's own nginx.conf does: say where files go, and include conf.d.
MAIN = """
{user}
daemon off;
worker_processes 2;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include farmsite.conf;
}}
"""


class Proxy:
    def __init__(self, machine, folder):
        self.machine, self.folder = machine, folder
        self.authority = folder / "studio.crt"
        folder.mkdir()
        self._certify("studio", "-addext", "keyUsage=critical,keyCertSign")
        self._certify(
            "farm",
            *("-CA", "studio.crt", "-CAkey", "studio.key"),
            *("-addext", f"subjectAltName=IP:{machine.address}"),
            *("-addext", "basicConstraints=CA:FALSE"),
        )
        shipped = (ROOT / "deploy/nginx.conf").read_text()
        (folder / "farmsite.conf").write_text(shipped.replace("/etc/farmsite/tls", str(folder)))
        (folder / "nginx.conf").write_text(MAIN.format(user="user root;" if is_root() else ""))

    def _certify(self, name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        command = ["openssl", "req", "-x509", "-subj", f"/CN={name}", *key, *files, *options]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        nginx = find_program("nginx")
        assert nginx, "nginx is missing; scripts/test installs it."
        options = ["-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        self.process = self.machine.start(nginx, *options, log=self.folder.parent / "nginx.log")

    def kill(self):
        signal_family(self.process, signal.SIGKILL)
        self.process.wait()
