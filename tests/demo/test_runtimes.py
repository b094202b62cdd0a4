import shutil

import pytest

from streamsmooth.demo.runtimes import Docker, Java, find_runtime
from streamsmooth.errors import StreamsmoothError

JAVA_21 = "echo 'openjdk version \"21.0.4\" 2024-07-16' >&2"
JAVA_11 = "echo 'openjdk version \"11.0.24\" 2024-07-16' >&2"
JAVA_8 = "echo 'java version \"1.8.0_421\"' >&2"
MAC_WITHOUT_JAVA = "echo 'Unable to locate a Java Runtime.' >&2; exit 1"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Make PATH hold only the given programs, each a line of shell, with nothing cached."""

    def equip(**programs):
        for program, script in programs.items():
            (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / program).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.delenv("JAVA_HOME", raising=False)

    return equip


@pytest.mark.parametrize(
    ("programs", "chosen"),
    [
        ({"java": JAVA_21, "mvn": "true", "docker": "true"}, Java),
        ({"docker": "true"}, Docker),
        ({"java": JAVA_21, "docker": "true"}, Docker),
        ({"java": JAVA_11, "mvn": "true", "docker": "true"}, Docker),
    ],
)
def test_java_is_preferred_and_docker_stands_in(machine, programs, chosen):
    machine(**programs)
    assert isinstance(find_runtime(), chosen)


@pytest.mark.parametrize(
    ("programs", "advice"),
    [
        ({}, "install Java 17 or later and Maven, or install Docker"),
        ({"java": JAVA_8, "mvn": "true"}, "install Java 17 or later"),
        ({"java": JAVA_11, "mvn": "true"}, "install Java 17 or later"),
        ({"java": MAC_WITHOUT_JAVA}, "install Java 17 or later"),
        ({"java": JAVA_21}, "install Maven, or install Docker"),
        ({"docker": "false"}, "or start Docker"),
    ],
)
def test_without_either_one_line_says_what_to_install(machine, programs, advice):
    machine(**programs)
    with pytest.raises(StreamsmoothError, match=advice) as failure:
        find_runtime()
    assert "\n" not in str(failure.value)


def test_maven_is_not_needed_once_kafka_is_cached(broker, tmp_path, monkeypatch):
    runtime = find_runtime()
    if not isinstance(runtime, Java):
        pytest.skip("the broker runs in Docker here")
    (tmp_path / "java").symlink_to(runtime.program)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not shutil.which("mvn")
    assert isinstance(find_runtime(), Java)
