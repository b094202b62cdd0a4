"""Java libraries, fetched once by Maven and kept in the user's cache folder."""

import fcntl
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from streamsmooth.demo.lifetime import Child, scratch_folder

_POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>streamsmooth</groupId><artifactId>jars</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def jar_folder(artifacts: Sequence[str]) -> Path:
    """Where the jars of these `group:artifact:version` are kept. It exists only once it is complete."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256(" ".join(artifacts).encode()).hexdigest()[:12]
    return cache / "streamsmooth" / f"jars-{digest}"


def class_path(artifacts: Sequence[str]) -> str:
    """A Java class path with these artifacts and all that they need, fetched if they are not cached."""
    folder = jar_folder(artifacts)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _fetch(artifacts, folder)
    return str(folder / "*")


def _fetch(artifacts: Sequence[str], folder: Path) -> None:
    partial = folder.with_suffix(".partial")
    with scratch_folder("streamsmooth-maven-") as scratch:
        pom = scratch / "pom.xml"
        pom.write_text(_POM.format("".join(_DEPENDENCY.format(*name.split(":")) for name in artifacts)))
        command = ["mvn", "--batch-mode", "--quiet", f"--file={pom}", "dependency:copy-dependencies"]
        # An interrupted fetch may have left half a jar.
        options = [f"-DoutputDirectory={partial}", "-DoverWriteReleases=true"]
        Child("Maven", command + options, scratch / "maven.log").finish()
    partial.rename(folder)
