"""`farm backup` and `farm restore`. A backup is a zip of a manifest, a pg_dump and the files."""

import json
import shutil
import subprocess
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.db import OperationalError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from psycopg.conninfo import make_conninfo

from farmsite import __version__
from farmsite.home import database_url, farm_home, make_home, private_draft
from farmsite.runtime import StartError, backup_files, revocations
from farmsite.runtime.database import MIGRATION_LOCK, apply_migrations, unknown_migrations
from farmsite.runtime.postgres import Cluster, data_version, sole_use
from farmsite.runtime.postgres_clients import client
from farmsite.runtime.postgres_programs import (
    CLIENTS,
    installed,
    major_version,
    server_version,
    servers,
)
from farmsite.runtime.postgres_upgrade import newest_server, replacement
from sessions.access.models import Certificate
from sessions.cycle.restores import resume_after_restore

MANIFEST, DUMP = "farmsite.json", "database.dump"
LARGEST_MANIFEST = 2**20
# Heartbeats, and what the home's key signs. Unfinished commands are queued again from their rows.
TRANSIENT = ("farm_sessions_service", "django_q_ormq", "django_session", "layers_shared_forecast")
SIGNS_OF_USE = ("farm_access_user", "farm_sessions_host")
# pg_restore 17 and later begin with this, which earlier servers refuse.
NEWER_SETTING, PREAMBLE_LINES = b"SET transaction_timeout = 0;\n", 30


def back_up(path: Path, *, with_files: bool = True) -> list[str]:
    """Returns the names of the stored files that it had to leave out, as lost or damaged."""
    if path.exists() and not (path.is_file() and _is_backup(path)):
        raise StartError(f"{path} exists and is not a backup: choose another name.")
    with (
        private_draft(path, prefix=".farm-backup-") as draft,
        _database(exclusive=False),
        backup_files.files_kept(),
        zipfile.ZipFile(draft, "w") as archive,
    ):
        stored = _add_database(archive)  # Its snapshot ends here, or it would hold up vacuums.
        return backup_files.add_files(archive, stored) if with_files else []


@transaction.atomic
def _add_database(archive: zipfile.ZipFile) -> dict[str, int]:
    """Returns the sizes of the stored files that the snapshot needs."""
    _query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
    [(snapshot,)] = _query("SELECT pg_export_snapshot()")
    if "farm_sessions_session" not in (tables := _tables()):
        raise StartError("The database holds no farm to back up.")
    manifest = {
        "version": __version__,
        "made_at": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
    }
    archive.writestr(MANIFEST, json.dumps(manifest))
    options = ["--format=custom", f"--snapshot={snapshot}"]
    options += [f"--table={table}" for table in tables]
    options += [f"--exclude-table-data={table}" for table in TRANSIENT]
    programs = _own_clients()
    with (
        archive.open(DUMP, "w", force_zip64=True) as member,
        _program(programs / "pg_dump", _target(), *options, stdout=subprocess.PIPE) as dump,
    ):
        shutil.copyfileobj(dump.stdout, member)
    with archive.open(DUMP) as written, _script(programs, written) as script:
        while script.read(2**20):  # Read back whole, as a restore would.
            pass
    return backup_files.needed_files(tables)


def restore(path: Path, *, force: bool, local_host: str) -> str:
    """Returns when the backup was made."""
    manifest = _read_manifest(path)
    with _database(exclusive=True, force=force):
        _query("SELECT pg_advisory_lock(%s)", MIGRATION_LOCK)  # A server that starts now waits.
        tables = _tables()
        used = any(_query(f"SELECT 1 FROM {t} LIMIT 1") for t in SIGNS_OF_USE if t in tables)
        if used and not force:
            raise StartError("This farm already has data: add --force to replace all of it.")
        certificate = Certificate.objects.first() if Certificate._meta.db_table in tables else None
        stored = backup_files.known_files(tables)
        with zipfile.ZipFile(path) as archive, archive.open(DUMP) as dump:
            backup_files.restore_files(archive)
            _replace(tables, dump)
        apply_migrations()
        backup_files.remember_files(stored)
        revocations.keep_newer_certificate(certificate)
        resume_after_restore(source=path.name, made_at=manifest["made_at"], local_host=local_host)
    return str(manifest["made_at"])


def _replace(tables: list[str], dump: IO[bytes]) -> None:
    """One transaction, whose COMMIT is sent only once the whole dump has been."""
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", _target()]
    programs, pipes = _newest_clients(), {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with _program(programs / "psql", *options, **pipes) as psql:
        drops = [f"DROP TABLE {connection.ops.quote_name(table)} CASCADE;" for table in tables]
        has_users = {"farm_access_user", "farm_access_token"} <= set(tables)
        before, after = (revocations.REMEMBER, revocations.APPLY) if has_users else ("", "")
        psql.stdin.write(f"BEGIN; {before} {' '.join(drops)}\n".encode())
        psql.stdin.write(files("sessions").joinpath("sql/trigger_functions.sql").read_bytes())
        with _script(programs, dump) as script:
            preamble = islice(script, PREAMBLE_LINES)
            psql.stdin.writelines(line for line in preamble if line != NEWER_SETTING)
            shutil.copyfileobj(script, psql.stdin)
        psql.stdin.write(f"{after} COMMIT; ANALYZE;\n".encode())


@contextmanager
def _script(programs: Path, dump: IO[bytes]) -> Iterator[IO[bytes]]:
    """The SQL that an archive holds. Leaving the block raises unless all of it could be read."""

    def feed(pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:
            shutil.copyfileobj(dump, pipe)

    options = ["--no-owner", "--no-privileges", "--no-tablespaces", "--file=-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The output closes first, which ends pg_restore, and with it the feeding.
    with (
        _program(programs / "pg_restore", *options, **pipes) as reader,
        ThreadPoolExecutor(1) as thread,
        reader.stdout,
    ):
        feeding = thread.submit(feed, reader.stdin)
        yield reader.stdout
        feeding.result()


def _is_backup(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def _read_manifest(path: Path) -> dict[str, Any]:
    """Reads the whole file, to find any damage before the database is touched."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest: dict[str, Any] = json.loads(archive.open(MANIFEST).read(LARGEST_MANIFEST))
                applied = {(app, name) for app, name in manifest["migrations"]}
                whole = manifest.keys() >= {"version", "made_at"} and DUMP in archive.namelist()
                whole = whole and archive.testzip() is None
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(KeyError, TypeError, ValueError),
        ):
            whole = False
    if not whole:
        raise StartError(f"{path} is damaged, or is not from `farm backup`. Nothing was changed.")
    if unknown_migrations(applied, MigrationLoader(None)):
        raise StartError(
            f"{path} is from a newer Farmsite ({manifest['version']}; this is {__version__}): "
            "upgrade, then restore it. Nothing was changed."
        )
    return manifest


@contextmanager
def _database(*, exclusive: bool, force: bool = False) -> Iterator[None]:
    """The farm's database, started for the block if it is the private one and is stopped."""
    with ExitStack() as cleanup:
        private = not database_url()
        if private and not exclusive and data_version(farm_home()) is None:
            raise StartError(f"There is no farm in {farm_home()}: set FARM_HOME.")
        if private and (exclusive or not _answers()):
            advice = "stop it first" if exclusive else "try again once its database is up"
            cleanup.enter_context(sole_use(make_home(), advice))
            if not _answers():
                cleanup.enter_context(_cluster(farm_home(), force))
        cleanup.callback(connection.close)
        if exclusive and _query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND usename = current_user AND backend_type = 'client backend' "
            "AND pid <> pg_backend_pid()"
        ):
            raise StartError("The database is in use: stop the farm's server processes first.")
        yield


def _cluster(home: Path, force: bool) -> AbstractContextManager[Any]:
    """With `force`, a new one stands in for a cluster whose major version is not installed."""
    if force and data_version(home) not in (None, *map(server_version, servers())):
        return replacement(home, newest_server())
    return Cluster(home).running()


def _answers() -> bool:
    with suppress(OperationalError):
        connection.ensure_connection()
        return True
    return False


def _query(statement: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def _tables() -> list[str]:
    """By their apps' prefixes: the schema may be older than the models, and the database shared."""
    ours = {"django_", *(f"{model._meta.app_label}_" for model in apps.get_models())}
    ours -= {"admin_", "sessions_", "contenttypes_"}  # These name their tables django_*.
    return [name for name in connection.introspection.table_names() if name.startswith(tuple(ours))]


def _target() -> str:
    """Every account can read a command line, so this holds no password."""
    known = {option.keyword.decode() for option in connection.connection.pgconn.info}
    given = connection.get_connection_params()
    public = {key: given[key] for key in known & given.keys() if "password" not in key}
    public.pop("tcp_user_timeout", None)  # A restore may wait longer than that for the disk.
    return f"--dbname={make_conninfo(**public)}"


def _own_clients() -> Path:
    """A newer pg_dump writes what the server's own programs cannot restore; an older one fails."""
    version = connection.pg_version // 10000  # type: ignore[attr-defined]
    for folder in installed(CLIENTS):
        if _client_version(folder) == version:
            return folder
    raise StartError(
        f"The server is PostgreSQL {version}, and a backup needs pg_dump of that same version: "
        f"install it (postgresql-client-{version}), or set FARM_POSTGRES_BIN."
    )


def _newest_clients() -> Path:
    """pg_restore reads the archives of its own version, and of every earlier one."""
    if newest := max(installed(CLIENTS), key=_client_version, default=None):
        return newest
    raise StartError("PostgreSQL's pg_restore was not found: install it, or set FARM_POSTGRES_BIN.")


def _client_version(folder: Path) -> int:
    return major_version(folder / "pg_dump")


def _program(program: Path, *arguments: str, **pipes: Any) -> AbstractContextManager[Any]:
    return client(program, *arguments, password=connection.settings_dict["PASSWORD"], **pipes)
