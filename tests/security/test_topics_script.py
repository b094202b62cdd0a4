import pytest

from streamsmooth.cli.topics import topics
from streamsmooth.errors import SettingsError
from tests.security.secured import commands_of, settings_text


@pytest.fixture
def commands(tmp_path, capsys):
    def print_and_run(keys, **flags):
        (tmp_path / "farm.toml").write_text(settings_text(keys))
        topics(tmp_path / "farm.toml", **flags)
        return commands_of(capsys.readouterr().out, tmp_path)

    return print_and_run


def values(commands, flag):
    return {words[place + 1] for words in commands for place, word in enumerate(words) if word == flag}


@pytest.mark.parametrize("principal", ['User:CN=O\'Neil, O="Wind & Co"', "User:$(echo x) `echo y` \\ * ;#"])
def test_the_shell_passes_any_principal_on_unchanged(commands, principal):
    assert values(commands({}, principal=principal), "--allow-principal") == {principal}


def test_without_a_principal_only_the_topics_are_made(commands):
    made = commands({"bootstrap_servers": "a,[::1]:2", "replication_factor": 3})
    assert {words[0] for words in made} == {"kafka-topics.sh"}
    assert values(made, "--bootstrap-server") == {"a:9092,[::1]:2"}
    assert values(made, "--replication-factor") == {"3"}


def test_a_worker_may_only_read_its_source_and_a_reader_only_the_estimates(commands):
    made = commands({"create_topics": False}, principal="User:w", reader="User:r", sender="User:s")
    assert values([words for words in made if {"User:w", "scada"} <= {*words}], "--operation") == {"Read"}
    reader = [words for words in made if "User:r" in words]
    assert (values(reader, "--operation"), values(reader, "--topic")) == ({"Read"}, {"farm.estimates.curve"})
    assert "Create" not in values(made, "--operation")


def test_no_certificate_or_password_file_need_be_at_hand(commands):
    sasl = {"security_protocol": "SASL_SSL", "sasl_mechanism": "PLAIN", "sasl_username": "me"}
    made = commands(sasl | {"sasl_password_file": "absent", "ssl_ca_location": "absent"})
    assert values(made, "--allow-principal") == {"User:me"}


@pytest.mark.parametrize("principal", ["windfarm", "User:", "User:a\nb"])
def test_a_principal_needs_its_type_and_one_line(commands, principal):
    with pytest.raises(SettingsError, match="--principal: must be a type and a name"):
        commands({}, principal=principal)
