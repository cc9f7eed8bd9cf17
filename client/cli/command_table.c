#include "client/cli/commands/commands.h"

#define GC_OPTIONS OPTION_MAX_VERSIONS, OPTION_MAX_AGE, OPTION_GC
#define GROUP_OPTIONS OPTION_COMPRESSION, OPTION_BLOCK_SIZE, OPTION_BLOOM, OPTION_IN_MEMORY
#define RANGE_OPTIONS OPTION_PREFIX, OPTION_START, OPTION_END, OPTION_DOMAIN
#define CONDITION_OPTIONS OPTION_IF_EQUALS, OPTION_IF_PRESENT, OPTION_IF_ABSENT, OPTION_IF_MATCHES
#define CELL_OPTIONS                                                                               \
  OPTION_FAMILY, OPTION_COLUMN, OPTION_COLUMN_PREFIX, OPTION_QUALIFIER_REGEX, OPTION_SINCE,        \
      OPTION_UNTIL, OPTION_VERSIONS, OPTION_VALUE_REGEX, OPTION_FILTER
#define DISPLAY_OPTIONS OPTION_CELLS, OPTION_REVERSE_COLUMNS, OPTION_INTEGERS, OPTION_FULL

// clang-format off
static const command schema_commands[] = {
  {"table create", "TABLE", run_table_create, "Create a table",
   .options = {OPTION_NEW_FAMILY, OPTION_SPLIT, OPTION_SPLIT_SIZE, OPTION_MILLISECONDS,
               OPTION_PROTECT},
   .examples = {"table create web --family contents --family anchor",
                "table create events --split g --split p --split-size 1GiB"}},
  {"table list", "", run_table_list, "List the tables", .examples = {"table list"}},
  {"table describe", "TABLE", run_table_describe, "Show a table's settings, groups and families",
   "Prints the commands that would create the table as it is now.",
   .examples = {"table describe web"}},
  {"describe", "TABLE", run_table_describe, "Short for 'table describe'",
   .examples = {"describe web --json"}},
  {"table set", "TABLE", run_table_set, "Change a table's settings",
   .options = {OPTION_SPLIT_SIZE, OPTION_PROTECT, OPTION_NO_PROTECT},
   .examples = {"table set web --protect"}},
  {"table delete", "TABLE", run_table_delete, "Delete a table and all its data", "Asks first.",
   .examples = {"table delete scratch --yes"}},
  {"family create", "TABLE NAME", run_family_create, "Create a column family",
   "Without a rule, it keeps every version.",
   .options = {GC_OPTIONS, OPTION_GROUP, OPTION_AGGREGATE, OPTION_HOLDS_TEXT},
   .examples = {"family create web contents --max-versions 3 --group pages",
                "family create users history --gc 'age > 90d and versions > 1'"}},
  {"family list", "TABLE", run_family_list, "List a table's families",
   .examples = {"family list web"}},
  {"family set", "TABLE FAMILY", run_family_set, "Change a family's settings",
   "A new rule replaces the whole of the old one. If it drops versions that the old one keeps, the "
   "command asks first.",
   .options = {GC_OPTIONS, OPTION_GROUP, OPTION_HOLDS_TEXT, OPTION_NO_HOLDS_TEXT},
   .examples = {"family set web contents --max-versions 5", "family set web anchor --gc never"}},
  {"family delete", "TABLE FAMILY", run_family_delete, "Delete a family and all its cells",
   "Asks first.", .examples = {"family delete web language"}},
  {"group set", "TABLE GROUP", run_group_set, "Create or change a locality group",
   "A group's families are stored together, apart from the others. Settings apply to files written "
   "from now on; 'compact' rewrites the old ones.",
   .options = {GROUP_OPTIONS, OPTION_NO_IN_MEMORY},
   .examples = {"group set web pages --compression zstd --block-size 64KiB",
                "group set web metadata --in-memory"}},
  {"group list", "TABLE", run_group_list, "List a table's locality groups",
   .examples = {"group list web"}},
  {"group delete", "TABLE GROUP", run_group_delete, "Delete a group that no family uses",
   .examples = {"group delete web metadata"}},
  {0},
};

static const command row_commands[] = {
  {"get", "TABLE ROW [COLUMN...]", run_get, "Read one row",
   "A COLUMN is FAMILY:QUALIFIER, or a whole FAMILY. A row that does not exist prints nothing.",
   .options = {CELL_OPTIONS, DISPLAY_OPTIONS, OPTION_RAW, OPTION_URL},
   .examples = {"get users ada", "get users ada profile:name --versions 1",
                "get web --url https://example.org/index.html contents: --raw"}},
  {"scan", "TABLE", run_scan, "Read rows in key order",
   "Filtering a table of more than 64 MiB (or $STELE_BIG_TABLE) with no key range needs "
   "--allow-full-scan, since the servers must read all of it.",
   .options = {RANGE_OPTIONS, OPTION_AFTER, OPTION_LIMIT, OPTION_REVERSE, OPTION_ROW_REGEX,
               CELL_OPTIONS, OPTION_ALLOW_FULL_SCAN, DISPLAY_OPTIONS, OPTION_KEYS_ONLY},
   .examples = {"scan web --prefix org.example/docs/ --keys-only",
                "scan web --domain example.org --family anchor --limit 20",
                "scan events --start 'eu#' --end 'eu$' --since '2h ago' --json"}},
  {"count", "TABLE", run_count, "Count rows",
   .options = {RANGE_OPTIONS, OPTION_ROW_REGEX, CELL_OPTIONS, OPTION_ALLOW_FULL_SCAN, OPTION_JOBS},
   .examples = {"count web --domain example.org --column contents:url"}},
  {"set", "TABLE ROW COLUMN=VALUE...", run_set, "Write cells of one row, atomically",
   "If a condition does not hold, nothing is written and the exit code is 1.",
   .options = {OPTION_TIMESTAMP, OPTION_FROM_FILE, CONDITION_OPTIONS, OPTION_UNSYNCED, OPTION_URL},
   .examples = {"set users ada profile:name=Ada profile:city=London",
                "set seats 12A booking:owner=ada --if-absent booking:owner",
                "set users ada profile:photo=ada.jpg --from-file"}},
  {"delete", "TABLE ROW [COLUMN...]", run_delete, "Delete a row, or some of its cells",
   "A COLUMN is FAMILY:QUALIFIER, or a whole FAMILY. --since and --until pick versions of columns.",
   .options = {OPTION_SINCE, OPTION_UNTIL, CONDITION_OPTIONS, OPTION_UNSYNCED, OPTION_URL},
   .examples = {"delete users ada", "delete users ada profile:city --until 2026-01-01",
                "delete seats 12A --if booking:owner=ada"}},
  {"increment", "TABLE ROW COLUMN [AMOUNT]", run_increment, "Add to a counter, and print it",
   "A counter is 8 bytes, big-endian, and starts at 0. AMOUNT is 1 unless given.",
   .options = {OPTION_UNSYNCED, OPTION_URL},
   .examples = {"increment users ada stats:logins", "increment stock widget count:left -5"}},
  {"aggregate", "TABLE ROW COLUMN AMOUNT", run_aggregate, "Fold a number into a sum, min or max",
   "For a family made with --aggregate. Each timestamp has a cell of its own; the default is 0.",
   .options = {OPTION_TIMESTAMP, OPTION_UNSYNCED, OPTION_URL},
   .examples = {"aggregate pages home views:daily 3 --timestamp 2026-03-01"}},
  {"append", "TABLE ROW COLUMN=VALUE...", run_append, "Add bytes to the end of a value",
   .options = {OPTION_FROM_FILE, OPTION_UNSYNCED, OPTION_URL},
   .examples = {"append users ada 'profile:notes=Called back.\\n'"}},
  {"drop", "TABLE", run_drop, "Delete a range of rows, without reading them",
   "Asks first. An empty prefix stands for every row.",
   .options = {RANGE_OPTIONS},
   .examples = {"drop events --prefix 'eu#'", "drop web --domain example.org --yes"}},
  {0},
};

static const command transfer_commands[] = {
  {"import", "TABLE PATH...", run_import, "Load a site, WARC, CSV, TSV or JSON Lines",
   "Pages go to the family 'contents' and the text of their links to 'anchor'. CSV, and JSON Lines "
   "that 'export' did not write, need --key and --family. Files may be gzipped, and - is standard "
   "input. Running an import again adds no second versions, unless its files have changed.",
   .options = {OPTION_SITE, OPTION_ALL_FILES, OPTION_KEY, OPTION_TARGET_FAMILY,
               OPTION_KEY_SEPARATOR, OPTION_TIME_COLUMN, OPTION_TIMESTAMP, OPTION_IMPORT_FORMAT,
               OPTION_KEEP_EMPTY, OPTION_DELIMITER, OPTION_ENCODING, OPTION_BULK, OPTION_DRY_RUN,
               OPTION_JOBS},
   .examples = {"import web mirror/ --site https://example.org/", "import web crawl.warc.gz",
                "import users users.csv --key id --family profile",
                "import events trips.jsonl --key region --key truck --family gps --time-column at",
                "import users backup.jsonl --bulk"}},
  {"export", "TABLE [PATH]", run_export, "Write rows as JSON Lines or CSV",
   "Writes a line a cell, in key order, to PATH or standard output. JSON Lines keeps every byte and "
   "timestamp, and 'import' reads it back. CSV is for spreadsheets.",
   .options = {OPTION_EXPORT_FORMAT, OPTION_WIDE, RANGE_OPTIONS, OPTION_ROW_REGEX, CELL_OPTIONS,
               OPTION_JOBS},
   .examples = {"export users backup.jsonl", "export users users.csv --wide --family profile"}},
  {0},
};

static const command cluster_commands[] = {
  {"tablets", "TABLE", run_tablets, "List a table's tablets", .examples = {"tablets web --json"}},
  {"split", "TABLE KEY", run_split, "Start a new tablet at a row",
   .examples = {"split web org."}},
  {"merge", "TABLE KEY", run_merge, "Join the tablet that starts at a row to the one before",
   .examples = {"merge web org."}},
  {"move", "TABLE KEY ADDR", run_move, "Move the tablet that holds a row to another server",
   .examples = {"move web org. 127.0.0.1:8087"}},
  {"flush", "TABLE", run_flush, "Put all writes so far in SSTables",
   .examples = {"flush web"}, .is_slow = true},
  {"compact", "TABLE", run_compact, "Rewrite the SSTables without deleted and expired cells",
   .examples = {"compact web"}, .is_slow = true},
  {"status", "", run_status, "Show the servers, the tables and recent events",
   "Exits with 0 only if every tablet has a server that can serve it.", .examples = {"status"}},
  {"top", "[TABLE]", run_top, "Watch the busiest tablets, and a table's load by key range",
   "The table is the busiest one unless named. At a terminal it goes on until interrupted; "
   "elsewhere it looks once.",
   {OPTION_EVERY, OPTION_ROUNDS}, .examples = {"top", "top web --every 5s"}},
  {"servers", "", run_servers, "List the tablet servers", .examples = {"servers"}},
  {"drain", "ADDR", run_drain, "Move every tablet off a server, and give it no more",
   .examples = {"drain 127.0.0.1:8087"}, .is_slow = true},
  {"check", "", run_check, "Verify the catalog, and every file's checksums",
   "Exits with 0 only if all is sound. Orphans, files that nothing names, do no harm.",
   .examples = {"check"}, .is_slow = true},
  {0},
};

static const command backup_commands[] = {
  {"backup create", "TABLE BACKUP", run_backup_create, "Back a table up, while it is in use",
   "The backup holds every write acknowledged so far. It shares the table's files, in the same "
   "store; 'backup copy' takes it elsewhere.",
   .options = {OPTION_KEEP_FOR}, .examples = {"backup create web monday --keep-for 30d"},
   .is_slow = true},
  {"backup list", "", run_backup_list, "List the backups in the cluster, or in a directory",
   .options = {OPTION_FROM}, .examples = {"backup list", "backup list --from /mnt/backups"}},
  {"backup restore", "BACKUP NAME", run_backup_restore, "Make a new table from a backup",
   .examples = {"backup restore monday web-restored"}},
  {"backup delete", "BACKUP", run_backup_delete, "Delete a backup from the cluster, or a directory",
   "Asks first. Tables that were restored from it stay.",
   .options = {OPTION_FROM}, .examples = {"backup delete monday --yes"}},
  {"backup copy", "BACKUP", run_backup_copy, "Copy a backup to a directory, or from one",
   "Files that are there already are verified and skipped, so running it again resumes.",
   .options = {OPTION_TO, OPTION_FROM},
   .examples = {"backup copy monday --to /mnt/backups",
                "backup copy monday --from /mnt/backups --server db2.example.org:8086"},
   .is_slow = true},
  {0},
};

static const command access_commands[] = {
  {"security init", "PATH", run_security_init, "Make a cluster's certificates and first admin token",
   "PATH/server is for every server's --security, and PATH/admin for your --credentials. "
   "PATH/authority issues users' certificates.",
   .options = {OPTION_HOST},
   .examples = {"security init secrets --host db1.example.org --host 10.0.0.5"}, .is_local = true},
  {"user create", "USER", run_user_create, "Create a user, and print its first token",
   .options = {OPTION_OUT, OPTION_NO_TOKEN}, .examples = {"user create ada --out ada"}},
  {"user list", "[USER]", run_user_list, "List users and their rights", .examples = {"user list"}},
  {"user token", "USER", run_user_token, "Give a user another token",
   .options = {OPTION_OUT}, .examples = {"user token ada"}},
  {"user certificate", "USER PATH", run_user_certificate, "Give a user a client certificate",
   "PATH is the directory that 'security init' made.",
   .options = {OPTION_OUT}, .examples = {"user certificate ada secrets --out ada-laptop"}},
  {"user credentials", "[USER]", run_user_credentials, "List tokens and certificates, by id",
   .examples = {"user credentials ada"}},
  {"user revoke", "USER ID", run_user_revoke, "Revoke a token or a certificate",
   .examples = {"user revoke ada 5f0c9a1d22e47b80"}},
  {"user delete", "USER", run_user_delete, "Delete a user, with its credentials and grants",
   "Asks first.", .examples = {"user delete ada --yes"}},
  {"grant", "USER RIGHTS [TABLE] [FAMILY...]", run_grant, "Let a user read, write or administer",
   "RIGHTS is read, write or admin, or several joined by commas. With no FAMILY they cover the "
   "whole table, and its future families.",
   .options = {OPTION_CLUSTER},
   .examples = {"grant ada read,write users profile", "grant ada admin web",
                "grant ops admin --cluster"}},
  {"revoke", "USER RIGHTS [TABLE] [FAMILY...]", run_revoke, "Take rights away",
   "With no FAMILY, it takes them from every family too.",
   .options = {OPTION_CLUSTER}, .examples = {"revoke ada write users"}},
  {0},
};

static const command local_commands[] = {
  {"shell", "", run_shell, "Run commands at a prompt, with history and completion",
   "Ctrl-C stops the running command; Ctrl-D or 'exit' leaves. Commands from a pipe or a file run "
   "until the first failure.",
   .examples = {"shell"}, .is_local = true},
  {"help", "[TOPIC...]", run_help, "Explain a command, or: values, filters, exit-codes",
   .examples = {"help family create", "help filters"}, .is_local = true},
  {"completion", "SHELL", run_completion, "Print the completion script for bash or zsh",
   "To use it at once, run: source <(stele completion bash)",
   .examples = {"completion zsh"}, .is_local = true},
  {"complete", "LINE", run_complete, "List the words that could end a command line",
   "The completion scripts call this. It exits with 1 if the word is a file's name.",
   .examples = {"complete 'stele table cr'"}, .is_local = true},
  {"manual", "", run_manual, "Print the manual page's source", "To read it, pipe it to 'man -l -'.",
   .examples = {"manual"}, .is_local = true},
  {"version", "", run_version, "Print the version", .examples = {"version"}, .is_local = true},
  {0},
};
// clang-format on

const command_section command_sections[] = {
    {"Rows", row_commands},
    {"Tables, families and groups", schema_commands},
    {"Import and export", transfer_commands},
    {"Tablets and servers", cluster_commands},
    {"Backups", backup_commands},
    {"Users and rights", access_commands},
    {"This program", local_commands},
    {0},
};
