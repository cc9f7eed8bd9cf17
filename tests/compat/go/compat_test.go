// Google's Go client against a running Stele server. tests/compat/test_go.py starts both.
package compat

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/bigtable"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var splits = []string{"c", "g", "m", "r", "w"}

type fixture struct {
	*testing.T
	ctx    context.Context
	admin  *bigtable.AdminClient
	client *bigtable.Client
	table  *bigtable.Table
}

// setUp makes a table named after the test, with several tablets.
func setUp(t *testing.T) fixture {
	if os.Getenv("BIGTABLE_EMULATOR_HOST") == "" {
		t.Fatal("BIGTABLE_EMULATOR_HOST is not set; run this through tests/compat/test_go.py")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	f := fixture{T: t, ctx: ctx}
	instance := os.Getenv("COMPAT_INSTANCE")
	var err error
	f.admin, err = bigtable.NewAdminClient(ctx, "local", instance)
	f.must(err)
	noMetrics := bigtable.ClientConfig{MetricsProvider: bigtable.NoopMetricsProvider{}}
	f.client, err = bigtable.NewClientWithConfig(ctx, "local", instance, noMetrics)
	f.must(err)
	t.Cleanup(func() { f.admin.Close(); f.client.Close() })

	aggregate := func(kind bigtable.Aggregator) bigtable.Family {
		return bigtable.Family{
			ValueType: bigtable.AggregateType{Input: bigtable.Int64Type{}, Aggregator: kind},
		}
	}
	f.must(f.admin.CreateTableFromConf(ctx, &bigtable.TableConf{
		TableID:   t.Name(),
		SplitKeys: splits,
		ColumnFamilies: map[string]bigtable.Family{
			"a":   {},
			"sum": aggregate(bigtable.SumAggregator{}),
			"min": aggregate(bigtable.MinAggregator{}),
		},
	}))
	f.table = f.client.Open(t.Name())
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got %.200v, want %.200v", got, want)
	}
}

func set(column string, value []byte) *bigtable.Mutation {
	mutation := bigtable.NewMutation()
	mutation.Set("a", column, 1000, value)
	return mutation
}

// fill writes so many rows under each letter, and returns their keys in order.
func (f fixture) fill(perLetter int, value []byte) (keys []string) {
	var mutations []*bigtable.Mutation
	for letter := 'a'; letter <= 'z'; letter++ {
		for i := range perLetter {
			keys = append(keys, fmt.Sprintf("%c%04d", letter, i))
			mutations = append(mutations, set("q", value))
		}
	}
	failures, err := f.table.ApplyBulk(f.ctx, keys, mutations)
	f.must(err)
	f.equal(len(failures), 0)
	return keys
}

func (f fixture) keys(rows bigtable.RowSet, options ...bigtable.ReadOption) (keys []string) {
	f.Helper()
	f.must(f.table.ReadRows(f.ctx, rows, func(row bigtable.Row) bool {
		keys = append(keys, row.Key())
		return true
	}, options...))
	return keys
}

func (f fixture) row(key string) bigtable.Row {
	f.Helper()
	row, err := f.table.ReadRow(f.ctx, key)
	f.must(err)
	return row
}

func number(item bigtable.ReadItem) int64 {
	return int64(binary.BigEndian.Uint64(item.Value))
}

func TestScans(t *testing.T) {
	f := setUp(t)
	keys := f.fill(400, make([]byte, 1000))
	everything := bigtable.InfiniteRange("")
	f.equal(f.keys(everything), keys)
	f.equal(f.keys(bigtable.NewOpenClosedRange(keys[10], keys[5000])), keys[11:5001])
	f.equal(f.keys(bigtable.RowList{"z0001", "absent", "a0001"}), []string{"a0001", "z0001"})

	var stats bigtable.ReadIterationStats
	lastOnly := bigtable.RowFilter(bigtable.ChainFilters(
		bigtable.ValueFilter(`\x00*`), bigtable.RowKeyFilter(`.*z0399`)))
	f.equal(f.keys(everything, lastOnly, bigtable.WithFullReadStats(
		func(full *bigtable.FullReadStats) { stats = full.ReadIterationStats })), keys[len(keys)-1:])
	f.equal(stats.RowsReturnedCount, int64(1))
	f.equal(stats.RowsSeenCount, int64(len(keys)))

	slices.Reverse(keys)
	f.equal(f.keys(everything, bigtable.ReverseScan(), bigtable.LimitRows(3000)), keys[:3000])

	seen := 0
	f.must(f.table.ReadRows(f.ctx, everything, func(bigtable.Row) bool { seen++; return seen < 5 }))
	f.equal(seen, 5)
}

// This client fails when a message ends inside a row, and refuses one over 4 MiB.
func TestLargeRows(t *testing.T) {
	f := setUp(t)
	long := bytes.Repeat([]byte("long"), 1_000_000)
	for _, key := range []string{"a", "n", "x"} {
		f.must(f.table.Apply(f.ctx, key+"1", set("q", long[:200_000])))
		f.must(f.table.Apply(f.ctx, key+"2", set("q", long)))
		wide := bigtable.NewMutation()
		for i := range 38 {
			wide.Set("a", fmt.Sprint(i), 1000, long[:100_000])
		}
		f.must(f.table.Apply(f.ctx, key+"3", wide))
		f.equal(f.row(key + "2")["a"][0].Value, long)
		f.equal(len(f.row(key + "3")["a"]), 38)
	}
	f.equal(len(f.keys(bigtable.InfiniteRange(""))), 9)
}

func TestWrites(t *testing.T) {
	f := setUp(t)
	f.must(f.client.PingAndWarm(f.ctx))
	ifSet := bigtable.NewCondMutation(bigtable.ColumnFilter("q"), set("r", nil), set("q", nil))
	for _, want := range []bool{false, true} {
		var matched bool
		f.must(f.table.Apply(f.ctx, "x", ifSet, bigtable.GetCondMutationResult(&matched)))
		f.equal(matched, want)
	}
	f.equal(len(f.row("x")["a"]), 2)

	change := bigtable.NewReadModifyWrite()
	change.Increment("a", "n", 7)
	change.AppendValue("a", "q", []byte("tail"))
	changed, err := f.table.ApplyReadModifyWrite(f.ctx, "x", change)
	f.must(err)
	f.equal(number(changed["a"][0]), int64(7))
	f.equal(changed["a"][1].Value, []byte("tail"))

	stray := bigtable.NewMutation()
	stray.Set("absent", "q", bigtable.ServerTime, nil)
	failures, err := f.table.ApplyBulk(f.ctx, []string{"d", "e"},
		[]*bigtable.Mutation{set("q", nil), stray})
	f.must(err)
	f.must(failures[0])
	f.equal(status.Code(failures[1]), codes.NotFound)
}

func TestAggregates(t *testing.T) {
	f := setUp(t)
	mutation := bigtable.NewMutation()
	for _, family := range []string{"sum", "min"} {
		mutation.AddIntToCell(family, "q", 1000, 5)
		mutation.MergeBytesToCell(family, "q", 1000, binary.BigEndian.AppendUint64(nil, 3))
	}
	f.must(f.table.Apply(f.ctx, "r", mutation))
	f.must(f.table.Apply(f.ctx, "r", mutation))
	f.equal(number(f.row("r")["sum"][0]), int64(16))
	f.equal(number(f.row("r")["min"][0]), int64(3))
}

func TestAdministration(t *testing.T) {
	f := setUp(t)
	name := t.Name()
	policy := bigtable.UnionPolicy(bigtable.MaxVersionsPolicy(3), bigtable.MaxAgePolicy(time.Hour))
	f.must(f.admin.CreateColumnFamily(f.ctx, name, "added"))
	f.must(f.admin.SetGCPolicy(f.ctx, name, "added", policy))
	info, err := f.admin.TableInfo(f.ctx, name)
	f.must(err)
	added := slices.IndexFunc(info.FamilyInfos,
		func(family bigtable.FamilyInfo) bool { return family.Name == "added" })
	f.equal(info.FamilyInfos[added].GCPolicy, policy.String())

	keys := f.fill(1, nil)
	f.must(f.admin.DropRowRange(f.ctx, name, "a"))
	f.equal(f.keys(bigtable.InfiniteRange("")), keys[1:])
	f.must(f.admin.WaitForReplication(f.ctx, name))
	samples, err := f.table.SampleRowKeys(f.ctx)
	f.must(err)
	f.equal(samples, splits)

	f.must(f.admin.UpdateTableWithDeletionProtection(f.ctx, name, bigtable.Protected))
	f.equal(status.Code(f.admin.DeleteTable(f.ctx, name)), codes.FailedPrecondition)
	f.must(f.admin.UpdateTableWithDeletionProtection(f.ctx, name, bigtable.Unprotected))
	f.must(f.admin.DeleteTable(f.ctx, name))
	tables, err := f.admin.Tables(f.ctx)
	f.must(err)
	f.equal(slices.Contains(tables, name), false)
}
