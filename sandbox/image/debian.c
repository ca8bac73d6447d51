#include "sandbox/image/debian.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/fs.h"
#include "base/io.h"
#include "base/process.h"

EMBED(go_script, "sandbox/image/go.sh")

#define CLEAN_UP_TIMEOUT_MS (10 * MINUTE_MS)

/* What glovebox itself runs in a guest. */
#define PACKAGES_MINIMAL "git ca-certificates netbase procps curl"

#define PACKAGES_SMALL                                                \
    PACKAGES_MINIMAL " gcc libc6-dev make python3 python-is-python3 " \
                     "python3-pip python3-pytest python3-venv nodejs npm"

#define PACKAGES_FULL                                                                              \
    PACKAGES_SMALL                                                                                 \
    " g++ cmake meson ninja-build autoconf automake libtool pkgconf bison "                        \
    "flex gettext autopoint libffi-dev libssl-dev zlib1g-dev python3-dev "                         \
    "python3-setuptools python3-wheel node-corepack golang-go cargo rustc "                        \
    "default-jdk-headless maven bc bzip2 file git-lfs gnupg iproute2 jq less lsof netcat-openbsd " \
    "openssh-client patch rsync sqlite3 time tzdata unzip wget xz-utils zip"

bool image_debian_preset(const char *name, struct strlist *out, struct error *err)
{
    static const struct {
        const char *name;
        const char *packages;
    } presets[] = {
        {"full", PACKAGES_FULL}, {"small", PACKAGES_SMALL}, {"minimal", PACKAGES_MINIMAL}};

    for (size_t i = 0; i < ARRAY_LEN(presets); i++) {
        if (!span_is_nocase(span_of(name), presets[i].name))
            continue;
        struct span rest = span_of(presets[i].packages);
        for (struct span package; span_take_field(&rest, ' ', &package);)
            strlist_add_span(out, package);
        return true;
    }
    return error_set(err, ERR_INVALID, "the preset must be full, small or minimal");
}

/* Packages' scripts inherit it, so it holds no more than apt needs. */
static void build_environment(const struct image_debian *debian, struct strlist *env)
{
    const struct {
        const char *name;
        const char *setting;
    } passed[] = {{"TMPDIR", NULL},
                  {"http_proxy", debian->proxy},
                  {"https_proxy", debian->proxy},
                  {"no_proxy", debian->no_proxy}};
    strlist_add(env, "PATH=/usr/sbin:/usr/bin:/sbin:/bin");
    /* Not in the hook itself, which mmdebstrap prints. */
    strlist_addf(env, "PREPARE_GO=%s", go_script().data);
    for (size_t i = 0; i < ARRAY_LEN(passed); i++) {
        const char *value = passed[i].setting != NULL ? passed[i].setting : getenv(passed[i].name);
        if (value != NULL)
            strlist_addf(env, "%s=%s", passed[i].name, value);
    }
}

static bool start(const struct image_debian *debian, const char *const *options, int tar_fd,
                  int log_fd, struct process **out, struct error *err)
{
    AUTO_FREE char *program = NULL;
    if (!fs_find_program("mmdebstrap", &program, err))
        return false;
    AUTO_STRLIST argv = {0};
    strlist_add_all(&argv, program, "--architectures=amd64", "--format=tar", NULL);
    for (; *options != NULL; options++)
        strlist_add(&argv, *options);
    strlist_add_all(&argv, "--", IMAGE_DEBIAN_SUITE, "-", debian->mirror, NULL);

    AUTO_STRLIST env = {0};
    build_environment(debian, &env);
    const int fds[] = {-1, tar_fd, log_fd};
    struct process_spec spec = {.argv = strlist_vector(&argv),
                                .env = strlist_vector(&env),
                                .directory = "/",
                                .fds = fds,
                                .fd_count = ARRAY_LEN(fds)};
    return process_start(&spec, out, err);
}

/* Reading on to the end lets mmdebstrap finish and remove its own files. */
static void drain(int fd)
{
    char ignored[64 * KIB];
    struct error err = {0};
    size_t got = 0;
    while (io_read_some(fd, ignored, sizeof ignored, DEADLINE_NEVER, &got, &err) && got > 0)
        continue;
}

static bool bootstrap(const struct image_debian *debian, const char *const *options,
                      const char *const *drop, int log_fd, struct image_tree *tree,
                      struct error *err)
{
    /* The second is for file dates, which come from a coarser clock. */
    struct image_filter filter = {.drop = drop, .undated_from = time(NULL) - 1};
    AUTO_FD from = -1;
    AUTO_FD to = -1;
    AUTO(process) p = NULL;
    if (!io_pipe(&from, &to, err) || !start(debian, options, to, log_fd, &p, err))
        return false;
    fd_close(&to);

    bool unpacked = image_tree_unpack(tree, from, filter, err);
    drain(from);
    int status = 0;
    if (!process_wait(p, deadline_in(CLEAN_UP_TIMEOUT_MS), &status, err))
        return error_wrap(err, "mmdebstrap");
    if (status != 0)
        return error_set(err, ERR_SYSTEM, "mmdebstrap exited with status %d", status);
    return unpacked;
}

bool image_debian_install(const struct image_debian *debian, const struct strlist *packages,
                          struct image_tree *tree, struct error *err)
{
    /* The first two lines could tell of the host, its mirror or the day. */
    static const char *const drop[] = {"etc/apt",
                                       "etc/mailname",
                                       "etc/*shadow*",
                                       "etc/passwd-",
                                       "etc/group-",
                                       "var/lib/apt",
                                       "var/log/*",
                                       "var/cache/*",
                                       "dev/*",
                                       "var/lib/dpkg/*-old",
                                       "usr/share/doc/*",
                                       "usr/share/info/*",
                                       "usr/share/lintian",
                                       "usr/share/locale/*",
                                       "usr/share/man/*",
                                       NULL};

    AUTO_BUF include = BUF_INIT(64 * KIB);
    buf_add_str(&include, "--include=");
    for (size_t i = 0; i < packages->len; i++)
        buf_addf(&include, "%s,", packages->items[i]);
    const char *hook = "--customize-hook=chroot \"$1\" env -u TMPDIR sh -c \"$PREPARE_GO\"";
    const char *const options[] = {"--variant=essential",
                                   "--dpkgopt=force-unsafe-io",
                                   "--skip=cleanup/apt/lists",
                                   buf_str(&include),
                                   hook,
                                   NULL};
    if (!buf_check(&include, "the list of packages", err))
        return false;
    return bootstrap(debian, options, drop, STDERR_FILENO, tree, err) ||
           error_wrap(err, "cannot install the packages");
}

/* The first error is the cause, and the rest follow from it. */
static bool quote_log(int log_fd, struct error *err)
{
    char log[64 * KIB];
    ssize_t got = pread(log_fd, log, sizeof log, 0);
    struct span rest = span_bytes(log, (size_t)MAX_OF(got, 0));
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_skip(&line, "E: "))
            return error_set(err, err->kind, "cannot fetch the kernel: %.*s", SPAN_ARG(line));
    }
    return error_wrap(err, "cannot fetch the kernel");
}

bool image_debian_unpack_kernel(const struct image_debian *debian, struct image_tree *tree,
                                struct error *err)
{
    static const char *const drop[] = {"dev", "etc", "var", "usr/share", NULL};

    /* The cloud kernel cannot tell that it was restored: it lacks VMGENID. Naming
     * tiny-initramfs keeps apt from choosing a heavier maker of an initramfs. */
    static const char *const options[] = {"--variant=extract", "--mode=chrootless",
                                          "--skip=check/chrootless,cleanup/apt/lists",
                                          "--include=linux-image-amd64,tiny-initramfs", NULL};
    AUTO_FD log_fd = memfd_create("mmdebstrap", MFD_CLOEXEC);
    if (log_fd < 0)
        return error_errno(err, "memfd_create");
    return bootstrap(debian, options, drop, log_fd, tree, err) || quote_log(log_fd, err);
}
