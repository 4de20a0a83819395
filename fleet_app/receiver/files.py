"""Where finished trips are kept: a local folder, or S3."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import parse_qsl, urlsplit

from edge_app.errors import SafeGapError
from edge_app.unit.durable import sync_path
from edge_app.upload.protocol import manifest_of
from fleet_app.receiver.registry import Registry

S3_BLOCK_BYTES = 5 * 1024 * 1024  # The smallest part that S3 takes.


class Files(Protocol):
    def location(self, key: str) -> str: ...

    def sha256(self, key: str) -> str | None:
        """Of the bytes as they are stored now. None if there are none."""

    def add(self, key: str, source: Path, sha256: str) -> None:
        """Stores `source` under a key that is free."""

    def move(self, key: str, new_key: str) -> None: ...

    def settle(self, key: str) -> None:
        """Returns once the stored bytes would survive a power cut."""

    def open(self, location: str) -> AbstractContextManager[BinaryIO]: ...

    def delete(self, location: str) -> None:
        """A file that is gone already is no error."""


class LocalFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def location(self, key: str) -> str:
        return key

    def sha256(self, key: str) -> str | None:
        try:
            return manifest_of(self._root / key).sha256
        except FileNotFoundError:
            return None

    def add(self, key: str, source: Path, sha256: str) -> None:
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        sync_path(source)  # Or a power cut could leave the name without the bytes.
        source.rename(target)

    def move(self, key: str, new_key: str) -> None:
        (self._root / new_key).parent.mkdir(parents=True, exist_ok=True)
        (self._root / key).rename(self._root / new_key)

    def settle(self, key: str) -> None:
        for part in (Path(key), *Path(key).parents):
            sync_path(self._root / part)

    def open(self, location: str) -> BinaryIO:
        return (self._root / location).open("rb")

    def delete(self, location: str) -> None:
        with suppress(FileNotFoundError):
            (self._root / location).unlink()
            sync_path((self._root / location).parent)


class S3Files:
    def __init__(self, url: str) -> None:
        import fsspec

        try:
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query, strict_parsing=True))
            endpoint = options.pop("endpoint", None)
            if parts.scheme != "s3" or not parts.netloc or "@" in url or options:
                raise ValueError
        except ValueError:
            raise SafeGapError(
                "--files is neither local nor s3://BUCKET[/PREFIX][?endpoint=URL]; correct it"
            ) from None
        self._root = parts.netloc + parts.path.rstrip("/")
        # No cached listings: a receipt must rest on what the bucket holds now.
        self._s3 = fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False)
        with self._errors_explained():
            self._s3.call_s3("head_bucket", Bucket=parts.netloc)

    def location(self, key: str) -> str:
        return f"s3://{self._root}/{key}"

    def sha256(self, key: str) -> str | None:
        with self._errors_explained():
            try:
                with self._s3.open(self.location(key), "rb", cache_type="none") as file:
                    whole = hashlib.sha256()
                    while block := file.read(S3_BLOCK_BYTES):
                        whole.update(block)
                    return whole.hexdigest()
            except FileNotFoundError:
                return None

    def add(self, key: str, source: Path, sha256: str) -> None:
        with self._errors_explained():
            self._s3.put_file(
                str(source), self.location(key), chunksize=S3_BLOCK_BYTES, max_concurrency=1
            )
        # Not every S3 server checks the digests that it is sent, so read it back.
        if self.sha256(key) != sha256:
            with self._errors_explained():
                self._s3.rm_file(self.location(key))
            raise SafeGapError(f"{self.location(key)} read back wrong; check the S3 server")

    def move(self, key: str, new_key: str) -> None:
        with self._errors_explained():
            self._s3.cp_file(self.location(key), self.location(new_key))
            self._s3.rm_file(self.location(key))

    def settle(self, key: str) -> None:
        """S3 shows an object only once it has stored it."""

    @contextmanager
    def open(self, location: str) -> Iterator[BinaryIO]:
        with self._errors_explained(), self._s3.open(location, "rb") as file:
            yield file

    def delete(self, location: str) -> None:
        with self._errors_explained(), suppress(FileNotFoundError):
            self._s3.rm_file(location)

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (OSError, ValueError, BotoCoreError, ClientError) as error:
            raise SafeGapError(
                f"s3://{self._root}: {error}; check the bucket, the endpoint and the AWS_ keys"
            ) from None


class RawFiles:
    """Reads and deletes by location, as a store that moved to S3 has files in both places."""

    def __init__(self, root: Path, registry: Registry) -> None:
        self._local, self._registry = LocalFiles(root), registry
        self._buckets: dict[str, S3Files] = {}

    def open(self, location: str) -> AbstractContextManager[BinaryIO]:
        return self._holder(location).open(location)

    def delete(self, location: str) -> None:
        self._holder(location).delete(location)

    def _holder(self, location: str) -> Files:
        if not location.startswith("s3://"):
            return self._local
        bucket = location.split("/")[2]
        if bucket not in self._buckets:
            url = urlsplit(self._registry.setting("files") or "local")
            if url.scheme != "s3":  # Its endpoint is unknown, and must not be guessed.
                raise SafeGapError(
                    f"{location} is in S3, which the store no longer uses; "
                    "name the bucket again with safegap fleet serve --files"
                )
            self._buckets[bucket] = S3Files(f"s3://{bucket}?{url.query}")
        return self._buckets[bucket]
