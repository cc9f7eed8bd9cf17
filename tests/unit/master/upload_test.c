// A record is stored before it is applied, so no request may lead to one that the catalog refuses.
#include "common/model/limits.h"
#include "common/wire/backup_wire.h"
#include "fake_cluster.h"
#include "tests/support/testing.h"

#define BACKUP "projects/p/instances/i/backups/b"

enum { MOST_FIELDS_OF_A_REQUEST = 4 << 20 };

// Of an empty table with the family 1 in the group 1.
static Stele__V1__BackupImage *new_image(void) {
  arena *pool = &cluster.pool;
  schema *blank, *table;
  ASSERT_OK(schema_create(TABLE, 1, GRANULARITY_MICROS, &blank));
  schema_change change = {.name = "f", .sets = SETS_GROUP, .group = "g"};
  ASSERT_OK(schema_apply(blank, &change, 1, &table));
  Stele__V1__BackupImage *image = message_new(pool, &stele__v1__backup_image__descriptor);
  ASSERT_OK(message_copy(pool, &schema_to_wire(pool, table)->base, &image->schema));
  schema_release(blank);
  schema_release(table);
  image->about = message_new(pool, &stele__v1__backup__descriptor);
  image->about->name = BACKUP;
  image->about->source_table = TABLE;
  image->n_tablets = 1;
  image->tablets = message_new_array(pool, &stele__v1__backup_image__tablet__descriptor, 1);
  image->tablets[0]->manifest = message_new(pool, &stele__v1__manifest__descriptor);
  return image;
}

static void restart_master(void) {
  stop_master(cluster.masters.items[0]);
  await_active(start_master(cluster.coordination));
}

START_TEST(a_schema_that_would_give_an_id_out_again_is_refused) {
  Stele__V1__BackupImage *image = new_image();
  *(_i ? &image->schema->last_group_id : &image->schema->last_family_id) = 0;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("BeginUpload"), image), STATUS_INVALID_ARGUMENT, "an id");
}

static void give_families(Stele__V1__Schema *table, uint32_t count) {
  table->families = message_new_array(&cluster.pool, &stele__v1__family__descriptor, count);
  table->n_families = table->last_family_id = count;
  for (uint32_t i = 0; i < count; i++) {
    table->families[i]->id = i + 1;
    table->families[i]->name = arena_format(&cluster.pool, "f%u", i);
  }
}

enum { BREACHES = 9 };

// Returns a part of the refusal.
static const char *breach_a_limit(Stele__V1__Schema *table, int which) {
  switch (which) {
    case 0:
      table->split_bytes = 1;
      return "the split size";
    case 1:
      table->groups[1]->block_bytes = UINT32_MAX;
      return "the block size";
    case 2:
      table->groups[1]->name = "a b";
      return "not a valid locality group name";
    case 3:
      table->groups[1]->name = "default";
      return "a name of its own";
    case 4:
      table->groups[0]->name = "g";
      table->groups[1]->name = "default";
      return "the first is 'default'";
    case 5:
      table->families[0]->name = "a:b";
      return "not a valid family name";
    case 6:
      table->families[0]->aggregate = (Stele__V1__Aggregate)AGGREGATE_SUM;
      table->families[0]->holds_text = true;
      return "cannot hold text";
    case 7:
      give_families(table, 2);
      table->families[1]->name = "f0";
      return "already has a family";
    default:
      give_families(table, MAX_FAMILIES + 1);
      return "at most 1000 families";
  }
}

START_TEST(a_schema_that_no_changes_could_make_is_refused) {
  Stele__V1__BackupImage *image = new_image();
  const char *refusal = breach_a_limit(image->schema, _i);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("BeginUpload"), image), STATUS_INVALID_ARGUMENT, refusal);
}

// Each family is looked up among the groups, so both must be counted first. The groups here are
// unsound, which is what any look at them would report.
START_TEST(a_huge_schema_is_refused_unread) {
  Stele__V1__BackupImage *image = new_image();
  Stele__V1__Schema *table = image->schema;
  give_families(table, MAX_FAMILIES + (_i == 0));
  table->n_groups = MAX_GROUPS + (_i == 1);
  table->groups =
      message_new_array(&cluster.pool, &stele__v1__locality_group__descriptor, table->n_groups);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("BeginUpload"), image), STATUS_INVALID_ARGUMENT,
               "at most 1000 families and 100 locality groups");
}

START_TEST(a_schema_with_the_most_families_is_taken) {
  Stele__V1__BackupImage *image = new_image();
  give_families(image->schema, MAX_FAMILIES);
  ASSERT_OK(ask_master(ADMIN_METHOD("BeginUpload"), image));
}

START_TEST(ids_run_out_and_do_not_wrap) {
  Stele__V1__BackupImage *image = new_image();
  image->schema->last_family_id = image->schema->last_group_id = UINT32_MAX;
  ASSERT_OK(ask_master(ADMIN_METHOD("BeginUpload"), image));
  Stele__V1__BackupRequest restore = STELE__V1__BACKUP_REQUEST__INIT;
  restore.name = BACKUP;
  restore.target = TABLE;
  ASSERT_OK(ask_master(ADMIN_METHOD("FinishUpload"), &restore));
  ASSERT_OK(ask_master(ADMIN_METHOD("RestoreBackup"), &restore));

  schema_change change = {.kind = _i ? CHANGE_SET_GROUP : CHANGE_CREATE_FAMILY, .name = "next"};
  Stele__V1__ChangeTableRequest request = STELE__V1__CHANGE_TABLE_REQUEST__INIT;
  request.table = TABLE;
  request.changes = schema_changes_to_wire(&cluster.pool, &change, 1);
  request.n_changes = 1;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("ChangeTable"), &request), STATUS_FAILED_PRECONDITION,
               "used up");
}

START_TEST(a_record_may_have_more_fields_than_its_request) {
  Stele__V1__BackupImage *image = new_image(), *placed = NULL;
  image->n_files = 1;
  image->files = message_new_array(&cluster.pool, &stele__v1__backup_file__descriptor, 1);
  ASSERT_OK(call_master(ADMIN_METHOD("BeginUpload"), image, image->base.descriptor, &placed));

  Stele__V1__FileArrival arrival = STELE__V1__FILE_ARRIVAL__INIT;
  arrival.backup = BACKUP;
  arrival.file = placed->files[0]->name;
  uint8_t zero = 0;
  arrival.base.n_unknown_fields = MOST_FIELDS_OF_A_REQUEST - 2;
  arrival.base.unknown_fields =
      ARENA_NEW(&cluster.pool, ProtobufCMessageUnknownField, arrival.base.n_unknown_fields);
  for (size_t i = 0; i < arrival.base.n_unknown_fields; i++) {
    arrival.base.unknown_fields[i] =
        (ProtobufCMessageUnknownField){15, PROTOBUF_C_WIRE_TYPE_VARINT, 1, &zero};
  }
  ASSERT_OK(ask_master(ADMIN_METHOD("NoteArrival"), &arrival));
  restart_master();
  Stele__V1__BackupRequest finish = STELE__V1__BACKUP_REQUEST__INIT;
  finish.name = BACKUP;
  ASSERT_OK(ask_master(ADMIN_METHOD("FinishUpload"), &finish));
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, cluster_set_up, cluster_tear_down);
  tcase_add_loop_test(tests, a_schema_that_would_give_an_id_out_again_is_refused, 0, 2);
  tcase_add_loop_test(tests, a_schema_that_no_changes_could_make_is_refused, 0, BREACHES);
  tcase_add_loop_test(tests, a_huge_schema_is_refused_unread, 0, 2);
  tcase_add_test(tests, a_schema_with_the_most_families_is_taken);
  tcase_add_loop_test(tests, ids_run_out_and_do_not_wrap, 0, 2);
  tcase_add_test(tests, a_record_may_have_more_fields_than_its_request);
}
