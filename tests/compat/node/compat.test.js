// Google's Node client against a running Stele server. tests/compat/test_node.py starts both.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Bigtable } from "@google-cloud/bigtable";
import { PassThroughClient } from "google-auth-library";

assert(process.env.BIGTABLE_EMULATOR_HOST, "run this through tests/compat/test_node.py");

const SPLITS = ["c", "g", "m", "r", "w"];
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];

// Unlike the others, this client looks for credentials and exports metrics even for an emulator.
const bigtable = new Bigtable({
  projectId: "local",
  authClient: new PassThroughClient(),
  metricsEnabled: false,
});
const instance = bigtable.instance(process.env.COMPAT_INSTANCE);
after(() => bigtable.close());

async function createTable(name) {
  const splits = SPLITS.map((key) => Buffer.from(key));
  const [table] = await instance.createTable(name, { families: ["a", "b"], splits });
  return table;
}

async function keys(table, options) {
  const [rows] = await table.getRows(options);
  return rows.map((row) => row.id);
}

test("scans span tablets", async () => {
  const table = await createTable("scans");
  const all = LETTERS.flatMap((letter) => Array.from({ length: 200 }, (_, i) => letter + (100 + i)));
  await table.insert(all.map((key) => ({ key, data: { a: { q: key.repeat(500) } } })));

  const [rows] = await table.getRows();
  assert.deepEqual(
    rows.map((row) => row.data.a.q[0].value),
    all.map((key) => key.repeat(500)),
  );
  assert.deepEqual(await keys(table, { limit: 900 }), all.slice(0, 900));
  assert.deepEqual(await keys(table, { prefix: "z" }), all.slice(-200));
  assert.deepEqual(await keys(table, { keys: ["z100", "absent", "a100"] }), ["a100", "z100"]);
  assert.deepEqual(await keys(table, { filter: { value: /(z299)+/ } }), ["z299"]);
});

test("large rows arrive whole", async () => {
  const table = await createTable("large");
  const long = "aé€😀".repeat(600_000);
  const wide = Object.fromEntries(LETTERS.map((letter) => [letter, letter.repeat(200_000)]));
  await table.row("x").save({ a: { long }, b: wide });
  const [row] = await table.row("x").get();
  assert(row.data.a.long[0].value === long);
  assert(LETTERS.every((letter) => row.data.b[letter][0].value === wide[letter]));
});

test("conditions, counters and deletes", async () => {
  const row = (await createTable("writes")).row("x");
  assert.equal((await row.increment("a:n", 2))[0], 2);
  assert.equal((await row.increment("a:n", 3))[0], 5);
  await row.createRules([{ column: "b:log", append: "x" }]);

  const onMatch = [{ method: "delete", data: ["a:n"] }];
  assert.equal((await row.filter({ column: "absent" }, { onMatch }))[0], false);
  assert.equal((await row.filter({ column: "log" }, { onMatch }))[0], true);
  assert.deepEqual(Object.keys((await row.get())[0].data), ["b"]);
  await row.delete();
  assert.equal((await row.exists())[0], false);
});

test("a bad entry fails alone", async () => {
  const table = await createTable("partial");
  const entries = [
    { key: "good", data: { a: { q: "v" } } },
    { key: "stray", data: { absent: { q: "v" } } },
  ];
  await assert.rejects(table.insert(entries), (failure) => {
    assert.deepEqual(
      failure.errors.map((each) => [each.entry.key, each.code]),
      [["stray", 5]],
    );
    return true;
  });
  assert.deepEqual(await keys(table), ["good"]);
});

test("administration", async () => {
  const table = await createTable("admin");
  const [family] = await table.createFamily("added", { rule: { versions: 3 } });
  await family.setMetadata({ rule: { versions: 2 } });
  assert.equal((await family.getMetadata())[0].gcRule.maxNumVersions, 2);
  await table.family("b").delete();
  assert.deepEqual((await table.getFamilies())[0].map((each) => each.id).sort(), ["a", "added"]);

  const [samples] = await table.sampleRowKeys();
  assert.deepEqual(
    samples.map((sample) => sample.key.toString()),
    [...SPLITS, ""],
  );
  await table.insert(LETTERS.map((key) => ({ key, data: { a: { q: "v" } } })));
  await table.deleteRows("a");
  assert.deepEqual(await keys(table), LETTERS.slice(1));
  await table.truncate();
  assert.deepEqual(await keys(table), []);
  assert.equal((await table.waitForReplication())[0], true);

  await table.delete();
  assert.equal((await table.exists())[0], false);
  assert(!(await instance.getTables())[0].some((each) => each.id === "admin"));
});
