#include "tabletserver/google/family_wire.h"

#include "tabletserver/google/duration_wire.h"

typedef ADMIN_TYPE(GcRule) GcRule;
typedef ADMIN_TYPE(Type) Type;
typedef ADMIN_TYPE(Type__Aggregate) Aggregate;

static status *rule_from_wire(arena *pool, const GcRule *wire, gc_rule *out);

static status *children_from_wire(arena *pool, gc_kind kind, GcRule *const *wire, size_t count,
                                  gc_rule *out) {
  gc_rule *children = ARENA_NEW(pool, gc_rule, count);
  *out = (gc_rule){.kind = kind, .children = children, .child_count = count};
  for (size_t i = 0; i < count; i++) TRY(rule_from_wire(pool, wire[i], &children[i]));
  return NULL;
}

static status *rule_from_wire(arena *pool, const GcRule *wire, gc_rule *out) {
  switch (wire ? wire->rule_case : ADMIN_CONSTANT(GC_RULE__RULE__NOT_SET)) {
    case ADMIN_CONSTANT(GC_RULE__RULE_MAX_NUM_VERSIONS):
      *out = (gc_rule){.kind = GC_MAX_VERSIONS, .max_versions = (uint32_t)wire->max_num_versions};
      if (wire->max_num_versions > 0) return NULL;
      return status_new(STATUS_INVALID_ARGUMENT, "max_num_versions must be at least 1");
    case ADMIN_CONSTANT(GC_RULE__RULE_MAX_AGE):
      *out = (gc_rule){.kind = GC_MAX_AGE};
      if (duration_from_wire(wire->max_age, &out->max_age_us)) return NULL;
      return status_new(STATUS_INVALID_ARGUMENT, "max_age is out of range");
    case ADMIN_CONSTANT(GC_RULE__RULE_INTERSECTION):
      return children_from_wire(pool, GC_INTERSECTION, wire->intersection->rules,
                                wire->intersection->n_rules, out);
    case ADMIN_CONSTANT(GC_RULE__RULE_UNION):
      return children_from_wire(pool, GC_UNION, wire->union_->rules, wire->union_->n_rules, out);
    default:
      *out = (gc_rule){.kind = GC_KEEP_ALL};
      return NULL;
  }
}

// Our protos can describe no integer encoding but the big-endian one. `state_type` is output only.
static status *aggregate_from_wire(const Aggregate *wire, aggregate *out) {
  const Type *input = wire->input_type;
  if (!input || input->kind_case != ADMIN_CONSTANT(TYPE__KIND_INT64_TYPE)) {
    return status_new(STATUS_INVALID_ARGUMENT, "an aggregate's input_type must be int64");
  }
  switch (wire->aggregator_case) {
    case ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_SUM):
      *out = AGGREGATE_SUM;
      return NULL;
    case ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_MIN):
      *out = AGGREGATE_MIN;
      return NULL;
    case ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_MAX):
      *out = AGGREGATE_MAX;
      return NULL;
    default:
      return status_new(STATUS_INVALID_ARGUMENT, "an aggregate must be a sum, a min or a max");
  }
}

static status *type_from_wire(const Type *wire, schema_change *change) {
  switch (wire ? wire->kind_case : ADMIN_CONSTANT(TYPE__KIND__NOT_SET)) {
    case ADMIN_CONSTANT(TYPE__KIND__NOT_SET):
      return NULL;
    case ADMIN_CONSTANT(TYPE__KIND_STRING_TYPE):
      change->holds_text = true;
      return NULL;
    case ADMIN_CONSTANT(TYPE__KIND_AGGREGATE_TYPE):
      return aggregate_from_wire(wire->aggregate_type, &change->aggregate);
    default:
      return status_new(STATUS_UNIMPLEMENTED,
                        "a family's value_type must be a string or an aggregate");
  }
}

status *family_from_wire(arena *pool, const ColumnFamily *wire, uint32_t sets,
                         schema_change *change) {
  change->sets |= sets;
  if (!wire) return NULL;
  if (sets & SETS_GC) {
    TRY(rule_from_wire(pool, wire->gc_rule, &change->gc));
    TRY(gc_rule_validate(&change->gc));
  }
  return sets & SETS_VALUE_TYPE ? type_from_wire(wire->value_type, change) : NULL;
}

static GcRule *rule_to_wire(arena *pool, const gc_rule *rule) {
  GcRule **children = ARENA_NEW(pool, GcRule *, rule->child_count);
  for (size_t i = 0; i < rule->child_count; i++) {
    children[i] = rule_to_wire(pool, &rule->children[i]);
  }
  GcRule *wire = message_new(pool, ADMIN_DESCRIPTOR(gc_rule));
  switch (rule->kind) {
    case GC_KEEP_ALL:
      break;
    case GC_MAX_VERSIONS:
      wire->rule_case = ADMIN_CONSTANT(GC_RULE__RULE_MAX_NUM_VERSIONS);
      wire->max_num_versions = (int32_t)MIN_OF(rule->max_versions, INT32_MAX);
      break;
    case GC_MAX_AGE:
      wire->rule_case = ADMIN_CONSTANT(GC_RULE__RULE_MAX_AGE);
      wire->max_age = ARENA_NEW(pool, Google__Protobuf__Duration, 1);
      *wire->max_age = duration_to_wire(rule->max_age_us);
      break;
    case GC_UNION:
      wire->rule_case = ADMIN_CONSTANT(GC_RULE__RULE_UNION);
      wire->union_ = message_new(pool, ADMIN_DESCRIPTOR(gc_rule__union));
      wire->union_->rules = children;
      wire->union_->n_rules = rule->child_count;
      break;
    case GC_INTERSECTION:
      wire->rule_case = ADMIN_CONSTANT(GC_RULE__RULE_INTERSECTION);
      wire->intersection = message_new(pool, ADMIN_DESCRIPTOR(gc_rule__intersection));
      wire->intersection->rules = children;
      wire->intersection->n_rules = rule->child_count;
      break;
  }
  return wire;
}

static Type *big_endian_int64(arena *pool) {
  ADMIN_TYPE(Type__Int64__Encoding) *encoding =
      message_new(pool, ADMIN_DESCRIPTOR(type__int64__encoding));
  encoding->encoding_case = ADMIN_CONSTANT(TYPE__INT64__ENCODING__ENCODING_BIG_ENDIAN_BYTES);
  encoding->big_endian_bytes =
      message_new(pool, ADMIN_DESCRIPTOR(type__int64__encoding__big_endian_bytes));

  Type *wire = message_new(pool, ADMIN_DESCRIPTOR(type));
  wire->kind_case = ADMIN_CONSTANT(TYPE__KIND_INT64_TYPE);
  wire->int64_type = message_new(pool, ADMIN_DESCRIPTOR(type__int64));
  wire->int64_type->encoding = encoding;
  return wire;
}

static Type *utf8_string(arena *pool) {
  ADMIN_TYPE(Type__String__Encoding) *encoding =
      message_new(pool, ADMIN_DESCRIPTOR(type__string__encoding));
  encoding->encoding_case = ADMIN_CONSTANT(TYPE__STRING__ENCODING__ENCODING_UTF8_BYTES);
  encoding->utf8_bytes = message_new(pool, ADMIN_DESCRIPTOR(type__string__encoding__utf8_bytes));

  Type *wire = message_new(pool, ADMIN_DESCRIPTOR(type));
  wire->kind_case = ADMIN_CONSTANT(TYPE__KIND_STRING_TYPE);
  wire->string_type = message_new(pool, ADMIN_DESCRIPTOR(type__string));
  wire->string_type->encoding = encoding;
  return wire;
}

static Type *aggregate_to_wire(arena *pool, aggregate kind) {
  Aggregate *described = message_new(pool, ADMIN_DESCRIPTOR(type__aggregate));
  described->input_type = described->state_type = big_endian_int64(pool);
  if (kind == AGGREGATE_SUM) {
    described->aggregator_case = ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_SUM);
    described->sum = message_new(pool, ADMIN_DESCRIPTOR(type__aggregate__sum));
  } else if (kind == AGGREGATE_MIN) {
    described->aggregator_case = ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_MIN);
    described->min = message_new(pool, ADMIN_DESCRIPTOR(type__aggregate__min));
  } else {
    described->aggregator_case = ADMIN_CONSTANT(TYPE__AGGREGATE__AGGREGATOR_MAX);
    described->max = message_new(pool, ADMIN_DESCRIPTOR(type__aggregate__max));
  }
  Type *wire = message_new(pool, ADMIN_DESCRIPTOR(type));
  wire->kind_case = ADMIN_CONSTANT(TYPE__KIND_AGGREGATE_TYPE);
  wire->aggregate_type = described;
  return wire;
}

ColumnFamily *family_to_wire(arena *pool, const family *described) {
  ColumnFamily *wire = message_new(pool, ADMIN_DESCRIPTOR(column_family));
  if (described->gc.kind != GC_KEEP_ALL) wire->gc_rule = rule_to_wire(pool, &described->gc);
  if (described->aggregate != AGGREGATE_NONE) {
    wire->value_type = aggregate_to_wire(pool, described->aggregate);
  } else if (described->holds_text) {
    wire->value_type = utf8_string(pool);
  }
  return wire;
}
