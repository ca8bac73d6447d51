/* capacity.h: the host's limits on VMs, memory and snapshot disk.
 *
 * Each process states what it holds in a file that it keeps locked, so the claim
 * of a dead one is void. A claim on VMs grows only under the folder's lock, which
 * a waiting reservation keeps: later work cannot overtake it. Any thread may call. */
#pragma once

#include <limits.h>

#include "sandbox/sandbox.h"

#define CAPACITY_MAX_TIERS 64

/* As a tier to ask for: any that is free. As the tier given: a spare slot. */
#define CAPACITY_NO_TIER UINT_MAX

struct capacity;

MUST_USE bool capacity_open(const char *folder, const struct sandbox_options *options,
                            struct capacity **out, struct error *err);
void capacity_free(struct capacity *capacity);

/* Removes the files of dead processes. */
void capacity_sweep(const char *folder);

/* See sandbox_reserve(). */
MUST_USE bool capacity_reserve(struct capacity *capacity, unsigned tiers, struct deadline by,
                               struct error *err);

/* Waits for the slot of `tier` or a spare one. Hand *slot to capacity_release(). */
MUST_USE bool capacity_take(struct capacity *capacity, unsigned tier, struct deadline by,
                            unsigned *slot, struct error *err);
void capacity_release(struct capacity *capacity, unsigned slot);

/* Counts a snapshot in, or with negative sizes out. It never waits: work that has
 * begun must be able to end. New work waits instead. */
void capacity_count_snapshot(struct capacity *capacity, int64_t memory_bytes, int64_t disk_bytes);
