"""A PostgreSQL on a machine of its own, as a primary or a streaming replica."""

import shutil
import signal
import subprocess
from contextlib import suppress

import psycopg

from farmsite.runtime.postgres import Cluster
from tests.support.database import seed_database
from tests.support.farm import wait_for

# The farm connects as an ordinary role, as it would at a studio.
FARM_ROLE = """
    CREATE ROLE farm LOGIN;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO farm;
    GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO farm;
"""


class Database:
    def __init__(self, machine, folder):
        self.machine, self.home = machine, folder / machine.name
        self.log = folder / f"{machine.name}.log"
        self.home.mkdir()
        self.home.chmod(0o755)
        self.cluster = Cluster(self.home)
        self.process = None

    def start_as_primary(self, *, durable):
        seed_database(self.home)
        self.cluster.create()
        with (self.cluster.data / "postgresql.conf").open("a") as file:
            file.write(f"listen_addresses = '*'\nshared_buffers = 64MB\nfsync = {durable}\n")
        with (self.cluster.data / "pg_hba.conf").open("a") as file:
            file.write("host all,replication all samenet trust\n")
        self._start()
        self.sql(FARM_ROLE)

    def follow(self, primary, *, synchronous):
        self.cluster.folder.mkdir(mode=0o700)
        if account := self.cluster.account:
            shutil.chown(self.cluster.folder, account.pw_uid, account.pw_gid)
        copy = [self.cluster.programs / "pg_basebackup", "--pgdata", self.cluster.data]
        copy += ["--host", primary.machine.address, "--username=farmsite", "--checkpoint=fast"]
        copy += ["--write-recovery-conf", "--no-sync"]
        subprocess.run(self.machine.command(*copy, account=account), cwd="/", check=True)
        self._start()
        primary.set("synchronous_standby_names", "*" if synchronous else "")
        streaming = "SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'"
        wait_for(lambda: primary.sql(streaming) == [("sync" if synchronous else "async",)])

    def stop_following(self):
        self.set("primary_conninfo", "")
        wait_for(lambda: not self.sql("SELECT pid FROM pg_stat_wal_receiver"))

    def promote(self):
        assert self.sql("SELECT pg_promote()") == [(True,)]

    def crash(self):
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def discard(self):
        self.crash()
        self.process = None
        shutil.rmtree(self.cluster.folder)

    def set(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql("SELECT pg_reload_conf()")

    def connect(self, **options):
        """As the superuser, by a Unix socket, which no unplugging affects."""
        return psycopg.connect(host=str(self.cluster.folder), user="farmsite", **options)

    def sql(self, query, parameters=None):
        with self.connect(autocommit=True) as database:
            cursor = database.execute(query, parameters)
            return cursor.fetchall() if cursor.description else None

    def _start(self):
        server = [self.cluster.programs / "postgres", "-D", self.cluster.data]
        self.process = self.machine.start(
            *server, "-k", self.cluster.folder, log=self.log, account=self.cluster.account
        )
        wait_for(self._answers, message=self.log.read_text)

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")
        return False
