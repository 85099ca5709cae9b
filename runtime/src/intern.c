#include "adapter.h"
#include "report.h"

#include <string.h>

static const size_t set_entry_bytes = sizeof(tensorc_string) + 2 * sizeof(uint32_t);

/* FNV-1a, by Fowler, Noll and Vo, with the high half folded in. */
static size_t hash_string(tensorc_string string) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < string.size; ++i)
    hash = (hash ^ (unsigned char)string.data[i]) * 0x100000001b3;
  return (size_t)(hash ^ hash >> 32);
}

/* The slot that holds `string`, or else the empty one where it belongs. */
static uint32_t *find_slot(const tc_string_set *set, tensorc_string string, size_t hash) {
  for (;; ++hash) {
    uint32_t *slot = &set->slots[hash & (2 * set->capacity - 1)];
    if (*slot == 0)
      return slot;
    tensorc_string held = set->strings[*slot - 1];
    if (held.size == string.size && memcmp(held.data, string.data, held.size) == 0)
      return slot;
  }
}

static void add_string(tc_string_set *set, tensorc_string string, size_t hash) {
  uint32_t *slot = find_slot(set, string, hash);
  set->strings[set->count++] = string;
  *slot = (uint32_t)set->count;
}

static tc_string_set make_set(void *memory, size_t capacity) {
  tensorc_string *strings = memory;
  return (tc_string_set){strings, memset(strings + capacity, 0, 2 * capacity * sizeof(uint32_t)), 0,
                         capacity};
}

static size_t find_set_capacity(size_t count) {
  size_t capacity = 16;
  while (capacity < count)
    capacity *= 2;
  return capacity;
}

size_t tc_measure_constants(const tensorc_adapted *model) {
  return find_set_capacity(model->string_count) * set_entry_bytes;
}

void tc_fill_constants(tc_string_set *set, const tensorc_adapted *model, void *memory) {
  *set = make_set(memory, find_set_capacity(model->string_count));
  for (size_t id = 0; id < model->string_count; ++id) {
    const uint32_t *offsets = &model->string_offsets[id];
    tensorc_string string = {model->string_bytes + offsets[0], offsets[1] - offsets[0] - 1};
    add_string(set, string, hash_string(string));
  }
}

static bool grow_set(tensorc_context *context, tc_string_set *set) {
  size_t capacity = find_set_capacity(set->count + 1);
  /* No allocator grants the larger count, which slots could not number. */
  void *memory = tc_borrow(context, capacity <= INT32_MAX ? capacity : SIZE_MAX, set_entry_bytes);
  if (!memory)
    return false;
  tc_string_set larger = make_set(memory, capacity);
  for (size_t i = 0; i < set->count; ++i)
    add_string(&larger, set->strings[i], hash_string(set->strings[i]));
  *set = larger;
  return true;
}

int64_t tc_intern(tensorc_context *context, tensorc_string string) {
  if (string.size == 0)
    return 0;
  const tc_string_set *constants = &context->adapter->constants;
  tc_string_set *set = &context->adapter->strings;
  size_t hash = hash_string(string);
  uint32_t found = *find_slot(constants, string, hash);
  if (found)
    return found - 1;
  if (set->count == set->capacity && !grow_set(context, set))
    return -1;
  const uint32_t *slot = find_slot(set, string, hash);
  if (*slot == 0)
    add_string(set, string, hash);
  return (int64_t)constants->count + *slot - 1;
}

tensorc_string tc_spell(const tensorc_context *context, int64_t id) {
  const tc_string_set *constants = &context->adapter->constants;
  const tc_string_set *set = &context->adapter->strings;
  if ((uint64_t)id < constants->count)
    return constants->strings[id];
  uint64_t number = (uint64_t)id - constants->count;
  return number < set->count ? set->strings[number] : constants->strings[0];
}
