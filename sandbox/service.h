/* service.h: a sandbox for a process that may run no program and open none of its files.
 *
 * That process talks to the guests. Another keeps the VMMs, the disks and the host's limits, and
 * serves it over a link of base/rpc.h. Any thread may call. */
#pragma once

#include "base/rpc.h"
#include "sandbox/sandbox.h"

/* The sandbox that the service on `link` has open. Freeing it closes that one. It has no
 * sandbox_describe(). */
NONNULL_RESULT struct sandbox *sandbox_connect(int link);

/* The number by which the service knows a snapshot of such a sandbox. */
int64_t snapshot_handle(const struct snapshot *snapshot);

struct sandbox_rights {
    unsigned tiers;                /* the most that it may reserve */
    const struct strlist *folders; /* whose snapshots it may load; borrowed */
    bool may_keep;                 /* in the same folders */
};

struct sandbox_service;

/* Its context is a service. */
extern const struct rpc_table sandbox_requests;

NONNULL_RESULT struct sandbox_service *sandbox_service_new(struct sandbox_rights rights);

/* After its server. */
void sandbox_service_free(struct sandbox_service *service);

/* Fails if it has one open. */
MUST_USE bool sandbox_service_open(struct sandbox_service *service,
                                   const struct sandbox_options *options, struct error *err);

/* Whether `path` is a name for a kept snapshot in one of its folders. */
MUST_USE bool sandbox_service_check_path(const struct sandbox_service *service, const char *path,
                                         struct error *err);

/* Keeps the sandbox, and perhaps a snapshot, from being freed. */
struct sandbox_loan {
    struct sandbox_service *service;
    struct sandbox *sandbox;
    struct snapshot *snapshot;
};

/* AUTO_SANDBOX_LOAN loan = {0}; */
#define AUTO_SANDBOX_LOAN __attribute__((cleanup(sandbox_loan_release))) struct sandbox_loan
void sandbox_loan_release(struct sandbox_loan *loan);

/* Fails for any snapshot but a template, so what its VMs say owes nothing to the asker. */
MUST_USE bool sandbox_service_lend_template(struct sandbox_service *service, int64_t handle,
                                            struct sandbox_loan *out, struct error *err);
