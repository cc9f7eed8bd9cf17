// Command checker decides whether each row's history in a chaos run is linearizable.
// For one that is not, it draws the history in an HTML file beside the input.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

const timeLimitPerRow = time.Minute

func readHistories(path string) (map[string][]record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	decoder.DisallowUnknownFields()
	histories := map[string][]record{}
	for {
		var next record
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return histories, nil
		} else if err != nil {
			return nil, err
		}
		histories[next.Row] = append(histories[next.Row], next)
	}
}

func check(history []record, picturePath string) error {
	operations := operationsOf(history)
	result, details := porcupine.CheckOperationsVerbose(rowModel, operations, timeLimitPerRow)
	if result == porcupine.Ok {
		return nil
	}
	if err := porcupine.VisualizePath(rowModel, details, picturePath); err != nil {
		return err
	}
	return fmt.Errorf("linearizability: %s; see %s", result, picturePath)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: checker HISTORY_FILE")
	}
	histories, err := readHistories(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	operations, unknown := 0, 0
	for key, history := range histories {
		if err := check(history, os.Args[1]+"."+key+".html"); err != nil {
			log.Fatalf("row %s: %v", key, err)
		}
		operations += len(history)
		for _, each := range history {
			if each.Unknown {
				unknown++
			}
		}
	}
	fmt.Printf("{\"linearizable rows\":%d,\"checked operations\":%d,\"unknown outcomes\":%d}\n",
		len(histories), operations, unknown)
}
