/* cgroup.h: limits each VMM with cgroup v2, where a subtree is delegated to us. */
#pragma once

#include "sandbox/jail/jail.h"

/* A cgroup that holds processes cannot hand controllers to its children. So if
 * systemd has delegated ours, this moves all its processes into a leaf. Call it
 * before entering a PID namespace, from which they cannot be named. */
void cgroup_make_room(void);

/* The folder to make VMMs' cgroups in, for the caller to free: `wanted`, which
 * must then work, or else the delegated one, or else NULL. Removes leftovers. */
MUST_USE bool cgroup_find(const char *wanted, char **out, struct error *err);

struct cgroup;

/* Makes a cgroup with these limits under limits->cgroup, and moves `pid` into it. */
MUST_USE bool cgroup_new(const struct jail_limits *limits, int pid, struct cgroup **out,
                         struct error *err);
void cgroup_free(struct cgroup *cgroup);
DEFINE_CLEANUP(cgroup)

/* True if the kernel has killed a process in it for lack of memory. */
bool cgroup_ran_out_of_memory(const struct cgroup *cgroup);
