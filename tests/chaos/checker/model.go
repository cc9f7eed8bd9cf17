package main

import (
	"fmt"
	"math"

	"github.com/anishathalye/porcupine"
)

// record is one line of the history that tests/chaos/load writes.
type record struct {
	Row                string
	Client             int
	Kind               string
	Start, End         int64
	Argument, Expected int64
	Value, Count       int64
	Matched            bool
	// Unknown marks a write that may take effect at any time after its start, or never.
	Unknown bool
}

// row is the state of one row, where 0 stands for a missing cell. No write has the argument 0.
type row struct{ value, count int64 }

func apply(state row, operation record) (legal bool, next row) {
	switch operation.Kind {
	case "read":
		return state == row{operation.Value, operation.Count}, state
	case "write":
		return true, row{operation.Argument, state.count}
	case "delete":
		return true, row{}
	case "increment":
		state.count += operation.Argument
		return operation.Unknown || operation.Count == state.count, state
	case "swap":
		matches := state.value != 0 && state.value == operation.Expected
		if matches {
			state.value = operation.Argument
		}
		return operation.Unknown || operation.Matched == matches, state
	}
	panic("unknown kind of operation: " + operation.Kind)
}

var rowModel = porcupine.Model{
	Init: func() any { return row{} },
	Step: func(state, input, _ any) (bool, any) { return apply(state.(row), input.(record)) },
	DescribeOperation: func(input, _ any) string {
		return fmt.Sprintf("%+v", input)
	},
}

func operationsOf(history []record) []porcupine.Operation {
	operations := make([]porcupine.Operation, len(history))
	for i, each := range history {
		end := each.End
		if each.Unknown {
			// To take effect after everything else is the same as never to take effect.
			end = math.MaxInt64
		}
		operations[i] = porcupine.Operation{
			ClientId: each.Client, Input: each, Call: each.Start, Return: end,
		}
	}
	return operations
}
