"""Makes Google's Python system tests run what they skip on emulators, where Stele has it."""

import pytest

LIFTED_REASONS = {
    "emulator doesn't use splits",
    "emulator doesn't raise InvalidArgument",
    "value_bitmask_filter not supported by emulator",
}
LIFTED_TESTS = {
    "test_instance_list_tables",
    "test_read_with_label_applied",
    "test_table_create_w_split_keys",
    "test_table_read_row_large_cell",
    "test_table_sample_row_keys",
}


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    for item in items:
        kept = [
            mark for mark in item.own_markers if mark.kwargs.get("reason") not in LIFTED_REASONS
        ]
        item.own_markers[:] = kept
        if item.name in LIFTED_TESTS:
            item.fixturenames.remove("skip_on_emulator")
            item.funcargs["skip_on_emulator"] = None
