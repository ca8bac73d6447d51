/* layout.h: the names in a guest that the host, the image and the guest's programs agree on. */
#pragma once

/* Commands run as this user, who owns both folders. */
#define GUEST_USER "runner"
#define GUEST_HOME "/home/runner"
#define GUEST_WORK "/work"
