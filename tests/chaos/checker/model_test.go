package main

import (
	"path/filepath"
	"testing"
)

func TestTheCheckerTellsGoodHistoriesFromBad(t *testing.T) {
	write := func(value int64) record { return record{Kind: "write", Argument: value} }
	read := func(value, count int64) record { return record{Kind: "read", Value: value, Count: count} }
	swap := func(from, to int64) record {
		return record{Kind: "swap", Expected: from, Argument: to, Matched: true}
	}
	unknownIncrement := record{Kind: "increment", Argument: 5, Unknown: true}

	cases := []struct {
		name         string
		linearizable bool
		history      []record
	}{
		{"in order", true, []record{write(1), swap(1, 2), read(2, 0), {Kind: "delete"}, read(0, 0)}},
		{"an unknown write never lands", true, []record{unknownIncrement, read(0, 0)}},
		{"an unknown write lands late", true, []record{unknownIncrement, read(0, 0), read(0, 5)}},
		{"an unknown write is undone", false, []record{unknownIncrement, read(0, 5), read(0, 0)}},
		{"an increment counts twice", false, []record{{Kind: "increment", Argument: 5, Count: 10}}},
		{"a stale read", false, []record{write(1), write(2), read(1, 0)}},
		{"a deleted value returns", false, []record{write(1), {Kind: "delete"}, read(1, 0)}},
		{"two swaps both win", false, []record{write(1), swap(1, 2), swap(1, 3)}},
	}
	for _, each := range cases {
		for i := range each.history {
			each.history[i].Start, each.history[i].End = int64(2*i), int64(2*i+1)
		}
		err := check(each.history, filepath.Join(t.TempDir(), "history.html"))
		if (err == nil) != each.linearizable {
			t.Errorf("%s: got %v", each.name, err)
		}
	}
}
