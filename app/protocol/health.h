/* health.h: how the web process learns the worker's health and metrics.
 *
 * The worker acts as the App, so it serves no HTTP and parses no question.
 * The web process writes one byte, of any value. The worker answers with one
 * frame of these types, whose body is metrics (metrics.h). */
#pragma once

enum health_frame { HEALTH_NOT_READY, HEALTH_READY };
