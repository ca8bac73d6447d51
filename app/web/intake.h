/* intake.h: POST /webhook. It verifies and stores, and parses no JSON. */
#pragma once

#include "app/protocol/broker.h"
#include "app/settings/settings.h"
#include "webhooks/receiver.h"

struct intake;

/* The links must outlive it. */
MUST_USE bool intake_open(const struct settings *settings, struct broker_links broker,
                          struct intake **out, struct error *err);
void intake_free(struct intake *intake);
DEFINE_CLEANUP(intake)

/* For the receiver's thread. A 202 is sent only once the delivery is on disk. */
void intake_handle(struct intake *intake, struct request *request);

/* Any thread may call these two. Ready means that the last write succeeded. */
bool intake_is_ready(const struct intake *intake);
void intake_add_metrics(const struct intake *intake, struct buf *out);
