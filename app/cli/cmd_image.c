/* cmd_image.c: `glovebox image build` and `glovebox image list`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/command.h"
#include "base/text.h"
#include "sandbox/image/build.h"

#define SHORT_ID_LEN 12

static const char help[] =
    "Usage: glovebox image build [NAME] [OPTION]...\n"
    "       glovebox image list\n"
    "\n"
    "Builds a guest image in GLOVEBOX_IMAGE_DIR, or lists those that are there.\n"
    "NAME is \"default\" unless given. VMs that are running keep the old image.\n"
    "\n"
    "  --preset NAME        full (default): C, C++, Python, Node, Go, Rust and Java\n"
    "                       small: C, Python and Node\n"
    "                       minimal: git, curl and a shell\n"
    "  --packages A,B       more packages of Debian 13\n"
    "  --tarball FILE       a root file system in place of Debian's, such as\n"
    "                       `docker export` writes; - is standard input\n"
    "  --env NAME=VALUE     a default for every command; may be repeated\n"
    "  --kernel-from IMAGE  use that image's kernel, and download none\n"
    "  --force              build even if the options are the same as last time,\n"
    "                       to take in Debian's updates\n";

static void recipe_release(struct image_recipe *recipe)
{
    strlist_release(&recipe->packages);
    strlist_release(&recipe->env);
}

static void add_packages(struct strlist *packages, const char *list)
{
    for (const char *at = list; *(at += strspn(at, ", \t\r\n")) != '\0';) {
        size_t len = strcspn(at, ", \t\r\n");
        strlist_add_span(packages, span_bytes(at, len));
        at += len;
    }
}

/* False once the complaint has been printed. */
static bool read_options(int argc, char **argv, struct image_recipe *recipe, bool *force)
{
    static const struct option options[] = {
        {"preset", required_argument, NULL, 'p'},
        {"packages", required_argument, NULL, 'a'},
        {"tarball", required_argument, NULL, 't'},
        {"env", required_argument, NULL, 'e'},
        {"kernel-from", required_argument, NULL, 'k'},
        {"force", no_argument, NULL, 'f'},
        {0},
    };
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == 'p')
            recipe->preset = optarg;
        else if (option == 'a')
            add_packages(&recipe->packages, optarg);
        else if (option == 't')
            recipe->tarball = optarg;
        else if (option == 'e')
            strlist_add(&recipe->env, optarg);
        else if (option == 'k')
            recipe->kernel_from = optarg;
        else if (option == 'f')
            *force = true;
        else
            return false;
    }
    return true;
}

static int build(const struct settings *settings, int argc, char **argv)
{
    __attribute__((cleanup(recipe_release))) struct image_recipe recipe = {
        .debian = {.mirror = settings_get(settings, "IMAGE_MIRROR"),
                   .proxy = settings_http(settings).proxy,
                   .no_proxy = settings_http(settings).no_proxy}};
    bool force = false;
    if (!read_options(argc, argv, &recipe, &force))
        return EXIT_USAGE;

    /* What is left is the word "build", and perhaps a name. */
    if (argc - optind > 2)
        return command_fail(EXIT_USAGE, "unexpected argument %s", argv[optind + 2]);
    recipe.name = argc - optind == 2 ? argv[optind + 1] : IMAGE_DEFAULT;
    struct error err = {0};
    if (!image_check_recipe(&recipe, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);

    const char *image_dir = settings_get(settings, "IMAGE_DIR");
    AUTO(image) image = NULL;
    bool built = false;
    if (!image_build(image_dir, &recipe, force, &built, &err) ||
        !image_open(image_dir, recipe.name, &image, &err))
        return command_fail(EXIT_FAILURE, "%s", err.message);
    printf("%s/%s %s (%.*s, %zu MiB)\n", image_dir, image->name,
           built ? "was built" : "is up to date", SHORT_ID_LEN, image->id, image->bytes / MIB);
    return EXIT_SUCCESS;
}

static bool print_row(const char *image_dir, const char *name, int width, struct error *err)
{
    AUTO(image) image = NULL;
    if (!image_open(image_dir, name, &image, err))
        return false;
    AUTO_BUF source = BUF_INIT(KIB);
    text_add_line(&source, text_head(span_of(image->source), 64));
    printf("%-*s  %.*s  %6zu MiB  %s\n", width, name, SHORT_ID_LEN, image->id, image->bytes / MIB,
           buf_str(&source));
    return true;
}

static int list(const char *image_dir)
{
    AUTO_STRLIST names = {0};
    struct error err = {0};
    if (!image_list(image_dir, &names, &err))
        return command_fail(EXIT_FAILURE, "%s", err.message);
    if (names.len == 0)
        return command_fail(EXIT_SUCCESS, "%s has no images yet; run `glovebox image build`",
                            image_dir);

    int width = (int)strlen("NAME");
    for (size_t i = 0; i < names.len; i++)
        width = MAX_OF(width, (int)strlen(names.items[i]));
    printf("%-*s  %-*s  %10s  SOURCE\n", width, "NAME", SHORT_ID_LEN, "ID", "SIZE");
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < names.len; i++) {
        if (!print_row(image_dir, names.items[i], width, &err))
            status = command_fail(EXIT_FAILURE, "%s", err.message);
    }
    return status;
}

static int run(const struct settings *settings, int argc, char **argv)
{
    if (argc >= 2 && strcmp(argv[1], "build") == 0)
        return build(settings, argc, argv);
    if (argc == 2 && strcmp(argv[1], "list") == 0)
        return list(settings_get(settings, "IMAGE_DIR"));
    return command_fail(EXIT_USAGE, "expected `image build` or `image list`; see "
                                    "`glovebox image --help`");
}

static const struct command command = {
    .name = "image", .summary = "build and list guest images", .help = help, .run = run};
COMMAND(command);
