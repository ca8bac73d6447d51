/* Python, with pip or uv, tested by pytest. */
#include <fnmatch.h>

#include "app/evidence/project.h"
#include "app/evidence/toml.h"

/* No virtual environment: the VM is the environment, and so a plain `python3`
 * in a check, an agent's command or a reproducer sees the packages. */
#define PIP_INSTALL "python3 -m pip install --user --break-system-packages --no-compile"

/* Without the option, one module that cannot be imported hides every other result. */
#define PYTEST "-m pytest --continue-on-collection-errors"

static const char *const test_groups[] = {"test", "tests", "testing", "dev", NULL};

/* pytest's arguments, or NULL if the folder has no tests. */
static const char *find_tests(const struct tree *tree, const char *folder)
{
    static const char *const foreign[] = {"node_modules", "vendor", "third_party", NULL};
    for (size_t i = 0; i < tree->files->len; i++) {
        const char *path = tree->files->items[i];
        const char *name = path_name(path);
        if (span_starts(span_of(path), folder) && !path_is_under(path, foreign) &&
            (fnmatch("test_*.py", name, 0) == 0 || fnmatch("*_test.py", name, 0) == 0))
            return "";
    }
    /* pytest does not look at these by itself. */
    if (tree_has(tree, folder, "tests.py"))
        return " tests.py";
    return tree_has(tree, folder, "test.py") ? " test.py" : NULL;
}

static bool add_pytest(const struct tree *tree, struct project *project, const char *python)
{
    const char *arguments = find_tests(tree, project->folder);
    if (arguments == NULL)
        return false;
    AUTO_FREE char *command = xasprintf("%s " PYTEST "%s", python, arguments);
    project_add_check(project, "test", command);
    return true;
}

static const char *first_key(struct span pyproject, const char *table)
{
    const char *const *key = test_groups;
    while (*key != NULL && !toml_key(pyproject, table, *key, NULL))
        key++;
    return *key;
}

static void add_package(const struct tree *tree, const char *folder, struct span pyproject,
                        struct buf *wanted)
{
    struct span body = {0};
    bool setuptools = tree_has(tree, folder, "setup.py");
    if (setuptools || toml_table(pyproject, "project", &body) ||
        toml_table(pyproject, "build-system", &body)) {
        const char *extra = first_key(pyproject, "project.optional-dependencies");
        /* Only running setup.py tells its extras, and pip passes over unknown ones. */
        if (extra == NULL && setuptools)
            extra = "test,tests,testing";
        if (extra == NULL)
            buf_add_str(wanted, " -e .");
        else
            buf_addf(wanted, " -e '.[%s]'", extra);
    }
    const char *group = first_key(pyproject, "dependency-groups");
    if (group != NULL)
        buf_addf(wanted, " --group %s", group);
}

static void add_requirements(const struct tree *tree, const char *folder, struct buf *wanted)
{
    static const char *const for_tests[] = {
        "requirements-test.txt",  "requirements_test.txt", "test-requirements.txt",
        "test_requirements.txt",  "requirements/test.txt", "requirements/tests.txt",
        "tests/requirements.txt", "requirements-dev.txt",  "requirements_dev.txt",
        "dev-requirements.txt",   "requirements/dev.txt",  NULL};
    if (tree_has(tree, folder, "requirements.txt"))
        buf_add_str(wanted, " -r requirements.txt");
    const char *file = tree_first(tree, folder, for_tests);
    if (file != NULL)
        buf_addf(wanted, " -r %s", file);
}

/* pytest comes apart from the rest, since a file with hashes allows nothing beside it. */
static char *pip_setup(const char *wanted)
{
    static const char get_pytest[] = "command -v pytest >/dev/null || " PIP_INSTALL " pytest";
    if (wanted[0] == '\0')
        return xstrdup(get_pytest);
    return xasprintf(PIP_INSTALL "%s && { %s; }", wanted, get_pytest);
}

static char *uv_setup(struct span pyproject)
{
    const char *extra = first_key(pyproject, "project.optional-dependencies");
    const char *group = first_key(pyproject, "dependency-groups");
    return xasprintf("command -v uv >/dev/null || " PIP_INSTALL " uv && "
                     "uv sync --frozen --all-packages --python python3%s%s%s%s && "
                     "uv pip install pytest",
                     extra ? " --extra " : "", extra ? extra : "", group ? " --group " : "",
                     group ? group : "");
}

bool detect_python(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "pyproject.toml");
    struct span pyproject = span_of(text);
    if (tree_has(tree, project->folder, "uv.lock")) {
        project->setup = uv_setup(pyproject);
        add_pytest(tree, project, ".venv/bin/python");
    } else {
        AUTO_BUF wanted = BUF_INIT(KIB);
        add_package(tree, project->folder, pyproject, &wanted);
        add_requirements(tree, project->folder, &wanted);
        if (wanted.len == 0)
            return false;
        project->setup = pip_setup(buf_str(&wanted));
        add_pytest(tree, project, "python3");
    }

    strlist_add(&project->tools, "python3");
    project_pin_file(project, tree, "python3", ".python-version");
    struct span range = {0};
    if (toml_key(pyproject, "project", "requires-python", &range))
        project_pin(project, "python3", range, "pyproject.toml");
    return true;
}

bool detect_pytest(const struct tree *tree, struct project *project)
{
    if (!add_pytest(tree, project, "python3"))
        return false;
    project->setup = pip_setup("");
    strlist_add(&project->tools, "python3");
    project_pin_file(project, tree, "python3", ".python-version");
    return true;
}
