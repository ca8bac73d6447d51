/* faults.h: what keeps this process from taking jobs. Its health is reported from here.
 * Any thread may call. */
#pragma once

#include "app/settings/settings.h"

enum fault {
    FAULT_DATABASE, /* the file is damaged; lasts until a restart */
    FAULT_QUEUE,    /* the last look at the inbox or the queue failed */
    FAULT_IMAGE,    /* no review could start a VM */
    FAULT_COUNT,
};

NONNULL_RESULT const char *fault_name(enum fault fault);

bool faults_has(enum fault fault);

/* `cause` is NULL once the fault is gone. Only a change is logged. */
void faults_set(enum fault fault, const char *cause);

/* Each looks for one fault. The first reads the whole file, on a connection of its own. */
void faults_verify_database(const struct settings *settings);
void faults_look_for_image(const struct settings *settings);
