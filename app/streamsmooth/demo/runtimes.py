"""The two ways to run a Kafka node: on this machine's Java, or in a container."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamsmooth.demo.lifetime import Child, LastWill
from streamsmooth.demo.maven import class_path, jar_folder
from streamsmooth.errors import StreamsmoothError

KAFKA_VERSION = "4.1.1"
OLDEST_JAVA = 17  # which Kafka 4's brokers require
_ARTIFACTS = (f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", "org.slf4j:slf4j-simple:1.7.36")
# One collector thread and only the quick compiler: the broker shares a laptop with what it serves.
_JVM_OPTIONS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


@dataclass(frozen=True)
class Node:
    """What a runtime needs to know of one Kafka node."""

    folder: Path
    cluster_id: str
    port: int
    properties: Mapping[str, object]
    heap: str


@dataclass(frozen=True)
class Launch:
    """The command that runs an installed node, and one that ends it if killing the first does not."""

    start: list[str]
    kill: list[str] | None = None


@dataclass(frozen=True)
class Java:
    """Runs a node on this machine's Java, from jars that Maven fetches."""

    program: str
    listen_host = "127.0.0.1"

    @contextmanager
    def install(self, node: Node) -> Iterator[Launch]:
        settings = node.folder / "server.properties"
        properties = {"log.dirs": node.folder / "data", **node.properties}
        settings.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        java = [
            self.program,
            f"-Xmx{node.heap}",
            *_JVM_OPTIONS,
            f"-Djava.io.tmpdir={node.folder}",  # where the codecs unpack their native code
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            f"--class-path={class_path(_ARTIFACTS)}",
        ]
        formatting = ["kafka.tools.StorageTool", "format", "-t", node.cluster_id, "-c", str(settings)]
        Child("Formatting Kafka's storage", java + formatting, node.folder / "format.log").finish()
        yield Launch([*java, "kafka.Kafka", str(settings)])


class Docker:
    """Runs a node in a container of Apache's image."""

    # The container's own interfaces. Its port is published on the host's loopback alone.
    listen_host = "0.0.0.0"

    @contextmanager
    def install(self, node: Node) -> Iterator[Launch]:
        name = f"streamsmooth-kafka-{node.port}"
        variables = {_variable(key): value for key, value in node.properties.items()}
        variables |= {"CLUSTER_ID": node.cluster_id, "KAFKA_HEAP_OPTS": f"-Xmx{node.heap}"}
        create = ["docker", "create", f"--name={name}", f"--publish=127.0.0.1:{node.port}:{node.port}"]
        create += [f"--env={key}={value}" for key, value in variables.items()]
        remove = ["docker", "rm", "--force", "--volumes", name]
        will = LastWill('"$@"', *remove)
        try:
            Child("Docker", [*create, f"apache/kafka:{KAFKA_VERSION}"], node.folder / "docker.log").finish()
            yield Launch(["docker", "start", "--attach", name], ["docker", "kill", name])
        finally:
            subprocess.run(remove, capture_output=True)
            will.revoke()


def find_runtime() -> Java | Docker:
    """Java if it will do, otherwise Docker, otherwise an error that says what to install."""
    java = find_java()
    if java and (jar_folder(_ARTIFACTS).exists() or shutil.which("mvn")):
        return Java(java)
    if shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0:
        return Docker()
    missing = "Maven" if java else f"Java {OLDEST_JAVA} or later and Maven"
    docker = "start Docker" if shutil.which("docker") else "install Docker"
    raise StreamsmoothError(f"To run a local Kafka broker, install {missing}, or {docker}.")


def find_java() -> str | None:
    """The `java` of JAVA_HOME or else of PATH, if it is new enough for Kafka."""
    home = os.environ.get("JAVA_HOME")
    for program in filter(None, [home and shutil.which(f"{home}/bin/java"), shutil.which("java")]):
        banner = subprocess.run([program, "-XX:-UsePerfData", "-version"], capture_output=True, text=True)
        # Java 8 calls itself 1.8, and the placeholder on a Mac without Java gives no version.
        version = re.search(r'version "(\d+)', banner.stderr)
        if version and int(version[1]) >= OLDEST_JAVA:
            return program
    return None


def _variable(key: str) -> str:
    """The environment variable from which Apache's image reads a server property."""
    return "KAFKA_" + key.replace("_", "__").replace("-", "___").replace(".", "_").upper()
