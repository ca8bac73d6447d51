/* signature.h: proof that a body comes from someone who knows the webhook secret. */
#pragma once

#include "base/span.h"

/* `header` is X-Hub-Signature-256. An empty secret matches nothing. The time
 * taken says nothing about how much of the signature is right. */
MUST_USE bool signature_matches(struct span header, struct span secret, struct span body);
