#include "guest/plan/workflow/system_packages.h"

static const struct {
    const char *debian;   /* a pattern */
    const char *evidence; /* a program or a file that shows that the image has it */
    const char *conda;    /* NULL if only an image can have it */
} known[] = {
    {"@(build-essential|gcc|g++|make|libc6-dev|ca-certificates|locales*|tzdata|sudo|"
     "libatomic1|libgomp1|libitm1)",
     "cc", NULL},
    {"?(lib)python3-@(dev|pip|venv|setuptools)", "python3", NULL},
    {"libtool?(-bin)", "libtoolize", "libtool"},
    {"pkg?(-)conf?(ig)", "pkg-config", "pkg-config"},
    {"ninja-build", "ninja", "ninja"},
    {"libssl-dev", "/usr/include/openssl", "openssl"},
    {"zlib1g-dev", "/usr/include/zlib.h", "zlib"},
    {"libffi-dev", "/usr/include/x86_64-linux-gnu/ffi.h", "libffi"},
    {"libpq-dev", "pg_config", "libpq"},
    {"postgresql-client*", "psql", "postgresql"},
    {"@(?(default-)libmysqlclient-dev|libmariadb*-dev*)", "mariadb_config", "mariadb-connector-c"},
    {"libcurl4-*-dev", "curl-config", "libcurl"},
    {"libsqlite3-dev", "/usr/include/sqlite3.h", "sqlite"},
    {"sqlite3", "sqlite3", "sqlite"},
    {"libxml2-@(dev|utils)", "xml2-config", "libxml2-devel"},
    {"libxslt?(1)-dev", "xslt-config", "libxslt"},
    {"libyaml-dev", "/usr/include/yaml.h", "yaml"},
    {"libexpat1-dev", "/usr/include/expat.h", "expat"},
    {"libjansson-dev", "/usr/include/jansson.h", "jansson"},
    {"libjpeg*-dev", "/usr/include/jpeglib.h", "libjpeg-turbo"},
    {"libpng-dev", "/usr/include/png.h", "libpng"},
    {"libonig-dev", "onig-config", "oniguruma"},
    {"libpcre2-dev", "pcre2-config", "pcre2"},
    {"libbz2-dev", "/usr/include/bzlib.h", "bzip2"},
    {"liblzma-dev", "/usr/include/lzma.h", "xz"},
    {"libzstd-dev", "/usr/include/zstd.h", "zstd"},
    {"liblz4-dev", "/usr/include/lz4.h", "lz4-c"},
    {"libevent-dev", "/usr/include/event2", "libevent"},
    {"libuv1-dev", "/usr/include/uv.h", "libuv"},
    {"libgmp-dev", "/usr/include/gmpxx.h", "gmp"},
    {"libsodium-dev", "/usr/include/sodium.h", "libsodium"},
    {"libarchive-dev", "/usr/include/archive.h", "libarchive"},
    {"libreadline-dev", "/usr/include/readline", "readline"},
    {"libncurses*-dev", "/usr/include/curses.h", "ncurses"},
    {"libgtest-dev", "/usr/include/gtest", "gtest"},
    {"libboost*-dev", "/usr/include/boost", "libboost-devel"},
    {"protobuf-compiler", "protoc", "libprotobuf"},
    {"xz-utils", "xz", "xz"},
    {"@(lz4|liblz4-tool)", "lz4", "lz4-c"},
    {"netcat*", "nc", NULL},
    {"shfmt", "shfmt", "go-shfmt"},
    {"graphviz", "dot", "graphviz"},
    {"ripgrep", "rg", "ripgrep"},
};

/* Programs with the same name in both. */
#define SAME_NAME                                                                                  \
    "@(autoconf|automake|bc|bison|brotli|cmake|ffmpeg|fish|flex|gawk|gettext|gperf|jq|meson|nasm|" \
    "pandoc|rsync|shellcheck|swig|tmux|tree|unzip|zip|zsh|zstd)"

static bool provide(const char *name, const struct installed *installed, struct ci_job *job)
{
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (!shell_matches(known[i].debian, name))
            continue;
        if (installed->has(known[i].evidence))
            return true;
        if (known[i].conda != NULL && !strlist_has(&job->service_tools, known[i].conda))
            strlist_add_once(&job->packages, known[i].conda);
        return known[i].conda != NULL;
    }
    if (installed->has(name))
        return true;
    if (!shell_matches(SAME_NAME, name))
        return false;
    strlist_add_once(&job->packages, name);
    return true;
}

bool system_packages_is_command(const char *plain)
{
    return shell_matches("?(sudo ?(* ))@(apt|apt-get) *", plain);
}

bool system_packages_read(const char *plain, const struct installed *installed, const char *source,
                          struct ci_job *job)
{
    if (!system_packages_is_command(plain))
        return false;
    struct span rest = span_of(plain);
    bool installing = false;
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        AUTO_FREE char *name = span_dup(span_before(word, "="));
        if (installing && shell_matches("[a-z]+([a-z0-9.+-])", name) &&
            !provide(name, installed, job))
            strlist_addf(&job->notes,
                         "`%s` installs `%s`, which is left out. If the checks need it, give "
                         "conda-forge's name for it under `packages`.",
                         source, name);
        installing |= span_is(word, "install");
    }
    return true;
}
