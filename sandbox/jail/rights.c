#include "sandbox/jail/rights.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/fs.h"

/* A range that systemd's and Debian's rules leave to nobody. Each VMM draws one id. */
#define FIRST_OWN_ID UINT32_C(0x70000000)
#define OWN_IDS (UINT32_C(1) << 24)
#define NOBODY 65534

#define MAX_DESCRIPTORS 1024

/* False in a container that was given too few ids. */
static bool is_mapped(const char *map, uint32_t id)
{
    struct error ignored = {0};
    AUTO_BUF text = BUF_INIT(16 * KIB);
    if (!fs_read(map, &text, &ignored))
        return false;
    for (struct span rest = buf_span(&text);;) {
        uint64_t range[3]; /* the first id inside, the first outside, and how many */
        for (size_t i = 0; i < ARRAY_LEN(range); i++) {
            rest = span_trim(rest);
            if (!span_take_decimal(&rest, &range[i]))
                return false;
        }
        if (id >= range[0] && id - range[0] < range[2])
            return true;
    }
}

static bool can_become(uint32_t id)
{
    return is_mapped("/proc/self/uid_map", id) && is_mapped("/proc/self/gid_map", id);
}

struct jail_rights jail_rights_choose(const struct jail_spec *spec)
{
    struct jail_rights rights = {.file_bytes = spec->limits.file_bytes};
    struct stat device = {0};
    if (geteuid() != 0 ||
        (spec->kvm && (stat("/dev/kvm", &device) < 0 || !(device.st_mode & S_IWGRP))))
        return rights;
    crypto_random(&rights.id, sizeof rights.id);
    rights.id = FIRST_OWN_ID + rights.id % OWN_IDS;
    if (!can_become(rights.id))
        rights.id = can_become(NOBODY) ? NOBODY : 0;
    rights.joins_kvm_group = spec->kvm;
    rights.kvm_group = device.st_gid;
    return rights;
}

bool jail_has_own_user(bool kvm)
{
    return jail_rights_choose(&(struct jail_spec){.kvm = kvm}).id != 0;
}

static bool limit(int resource, rlim_t most)
{
    return setrlimit(resource, &(struct rlimit){most, most}) == 0;
}

const char *jail_rights_take(const void *context)
{
    const struct jail_rights *rights = context;
    uint32_t id = rights->id;
    if (!limit(RLIMIT_FSIZE, rights->file_bytes) || !limit(RLIMIT_CORE, 0) ||
        !limit(RLIMIT_NOFILE, MAX_DESCRIPTORS))
        return "setting its resource limits";

    /* This is still a copy of our memory, which a change of ids may leave dumpable. */
    if (id != 0 &&
        (setgroups(rights->joins_kvm_group, &rights->kvm_group) < 0 || setresgid(id, id, id) < 0 ||
         setresuid(id, id, id) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0))
        return "changing to a user of its own";
    return NULL;
}
