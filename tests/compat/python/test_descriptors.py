"""Our trimmed protos must agree with the descriptors inside Google's Python client."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

import compat.google_api  # noqa: F401 (loads Google's descriptors)
from fixtures import ROOT, Supervisor

PROTOS = ROOT / "proto"
THEIRS = descriptor_pool.Default()


@pytest.fixture
def ours(supervisor: Supervisor, tmp_path: Path) -> list[Any]:
    output = tmp_path / "descriptors"
    sources = sorted(PROTOS.glob("google/**/*.proto"))
    supervisor.run("protoc-c", f"-I{PROTOS}", f"--descriptor_set_out={output}", *sources)
    pool = descriptor_pool.DescriptorPool()
    files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    return [pool.AddSerializedFile(file.SerializeToString()) for file in files]


def messages(roots: Any) -> Iterator[Any]:
    for message in roots:
        yield message
        yield from messages(message.nested_types)


def shape(field: Any) -> tuple[Any, ...]:
    named_type = field.message_type or field.enum_type
    return (
        field.name.rstrip("_"),  # The client appends one to Python's own words.
        field.type,
        field.is_repeated,
        named_type and named_type.full_name,
        field.containing_oneof and field.containing_oneof.name,
    )


def test_fields_and_enums_match(ours):
    compared = 0
    for message in messages(each for file in ours for each in file.message_types_by_name.values()):
        theirs = THEIRS.FindMessageTypeByName(message.full_name)
        for field in message.fields:
            assert shape(field) == shape(theirs.fields_by_number[field.number]), field.full_name
            compared += 1
        for enum in message.enum_types:
            their_values = theirs.enum_types_by_name[enum.name].values_by_name
            for value in enum.values:
                assert value.number == their_values[value.name].number, value.name
    assert compared > 200
