/* Python, with pip or uv, tested by pytest. */
#include <ctype.h>
#include <string.h>

#include "app/review/plan/project.h"
#include "app/review/plan/toml.h"

/* No virtual environment: the VM is the environment, and so a plain `python3`
 * in a check, an agent's command or a reproducer sees the packages. */
#define PIP_INSTALL "python3 -m pip install --user --break-system-packages --no-compile"

#define REQUIREMENTS GUEST_WORK "/requirements.txt"

/* Without the option, one module that cannot be imported hides every other result. */
#define PYTEST "-m pytest --continue-on-collection-errors"

static const char *const test_groups[] = {"test", "tests", "testing", "dev", NULL};

/* pytest's arguments, or NULL if the folder has no tests. */
static const char *find_tests(const struct tree *tree, const char *folder)
{
    if (tree_has_any(tree, folder, "test_*.py") || tree_has_any(tree, folder, "*_test.py"))
        return "";
    /* pytest does not look at these by itself. */
    if (tree_has(tree, folder, "tests.py"))
        return " tests.py";
    return tree_has(tree, folder, "test.py") ? " test.py" : NULL;
}

/* Django's tests need its own runner, unless the project has set pytest up for them. */
static bool uses_django_runner(const struct tree *tree, const char *folder)
{
    static const char *const settings[] = {"pyproject.toml", "setup.cfg", "tox.ini"};
    AUTO_FREE char *manage = tree_text(tree, folder, "manage.py");
    bool django = strstr(manage, "django") != NULL && !tree_has(tree, folder, "pytest.ini") &&
                  !tree_has(tree, folder, "conftest.py");
    for (size_t i = 0; django && i < ARRAY_LEN(settings); i++) {
        AUTO_FREE char *text = tree_text(tree, folder, settings[i]);
        django = strstr(text, "pytest") == NULL;
    }
    return django && tree_has_any(tree, folder, "test*.py");
}

static bool add_pytest(const struct tree *tree, struct project *project, const char *python)
{
    if (uses_django_runner(tree, project->folder)) {
        AUTO_FREE char *command = xasprintf("%s manage.py test --noinput --verbosity 2", python);
        project_add_check(project, "test", command);
        return true;
    }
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

/* Poetry also manages applications, which have no package that pip could build. */
static bool poetry_has_package(const struct tree *tree, const char *folder, struct span pyproject)
{
    struct span name = {0};
    if (toml_key(pyproject, "tool.poetry", "packages", NULL))
        return true;
    if (!toml_key(pyproject, "tool.poetry", "name", &name))
        toml_key(pyproject, "project", "name", &name);
    AUTO_FREE char *module = span_dup(name);
    for (char *c = module; *c != '\0'; c++)
        *c = (char)(*c == '-' || *c == '.' ? '_' : tolower((unsigned char)*c));
    for (size_t i = 0; i < tree->files->len; i++) {
        struct span path = span_of(tree->files->items[i]);
        if (!span_skip(&path, folder))
            continue;
        span_skip(&path, "src/");
        if (span_skip(&path, module) && (span_starts(path, "/") || span_is(path, ".py")))
            return true;
    }
    return false;
}

static bool is_package(const struct tree *tree, const char *folder, struct span pyproject)
{
    struct span body = {0};
    if (toml_table(pyproject, "build-system", &body) && span_contains(body, "poetry"))
        return !span_contains(pyproject, "package-mode = false") &&
               poetry_has_package(tree, folder, pyproject);
    return tree_has(tree, folder, "setup.py") || toml_table(pyproject, "project", &body) ||
           toml_table(pyproject, "build-system", &body);
}

static const char *test_requirements(const struct tree *tree, const char *folder)
{
    static const char *const names[] = {"requirements-test.txt",  "requirements_test.txt",
                                        "requirements-tests.txt", "test-requirements.txt",
                                        "test_requirements.txt",  "requirements/test.txt",
                                        "requirements/tests.txt", "requirements/testing.txt",
                                        "tests/requirements.txt", "requirements-dev.txt",
                                        "requirements_dev.txt",   "dev-requirements.txt",
                                        "requirements/dev.txt",   NULL};
    return tree_first(tree, folder, names);
}

/* The tool in whose own format the project lists what its tests need, or NULL. */
static const char *other_tool(const struct tree *tree, const char *folder, struct span pyproject)
{
    if (span_contains(pyproject, "[tool.poetry") || tree_has(tree, folder, "poetry.lock"))
        return "poetry";
    if (span_contains(pyproject, "[tool.pdm.dev-dependencies]"))
        return "pdm";
    if (test_requirements(tree, folder) != NULL ||
        first_key(pyproject, "project.optional-dependencies") != NULL ||
        first_key(pyproject, "dependency-groups") != NULL)
        return NULL;
    if (tree_has(tree, folder, "Pipfile"))
        return "pipenv";
    if (span_contains(pyproject, "[tool.hatch.envs."))
        return "hatch";
    AUTO_FREE char *tox = tree_text(tree, folder, "tox.ini");
    return strstr(tox, "[testenv]") != NULL && strstr(tox, "deps") != NULL ? "tox" : NULL;
}

static void add_package(const struct tree *tree, const char *folder, struct span pyproject,
                        struct buf *setup)
{
    const char *extra = first_key(pyproject, "project.optional-dependencies");
    /* Only running setuptools tells its extras, and pip passes over unknown ones. */
    if (extra == NULL &&
        (tree_has(tree, folder, "setup.py") || tree_has(tree, folder, "setup.cfg")))
        extra = "test,tests,testing";
    if (extra == NULL)
        buf_add_str(setup, " -e .");
    else
        buf_addf(setup, " -e '.[%s]'", extra);
}

/* Each file is installed by itself, since one with hashes allows nothing beside
 * it. They come before the package, so that their pins hold. */
static void add_installs(const struct tree *tree, const char *folder, struct span pyproject,
                         struct buf *setup)
{
    const char *tool = other_tool(tree, folder, pyproject);
    const char *for_tests = test_requirements(tree, folder);
    if (tree_has(tree, folder, "requirements.txt"))
        buf_add_str(setup, PIP_INSTALL " -r requirements.txt && ");
    if (for_tests != NULL)
        buf_addf(setup, PIP_INSTALL " -r %s && ", for_tests);
    if (tool != NULL)
        buf_addf(setup, "python3 " REQUIREMENTS_SCRIPT " %s " REQUIREMENTS " && ", tool);

    bool package = is_package(tree, folder, pyproject);
    const char *group = first_key(pyproject, "dependency-groups");
    if (!package && group == NULL && tool == NULL)
        return;
    buf_add_str(setup, PIP_INSTALL);
    if (package)
        add_package(tree, folder, pyproject, setup);
    if (group != NULL)
        buf_addf(setup, " --group %s", group);
    buf_addf(setup, "%s && ", tool != NULL ? " -r " REQUIREMENTS : "");
}

static char *pip_setup(const char *installs)
{
    static const char get_pytest[] = "command -v pytest >/dev/null || " PIP_INSTALL " pytest";
    return installs[0] == '\0' ? xstrdup(get_pytest) : xasprintf("%s{ %s; }", installs, get_pytest);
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
        AUTO_BUF installs = BUF_INIT(KIB);
        add_installs(tree, project->folder, pyproject, &installs);
        if (installs.len == 0)
            return false;
        project->setup = pip_setup(buf_str(&installs));
        project->accessory = !is_package(tree, project->folder, pyproject) &&
                             (tree_has_any(tree, project->folder, "*.c") ||
                              tree_has_any(tree, project->folder, "*.cc") ||
                              tree_has_any(tree, project->folder, "*.cpp"));
        add_pytest(tree, project, "python3");
    }

    strlist_add(&project->tools, "python3");
    project_pin_file(project, tree, "python3", ".python-version");
    struct span range = {0};
    if (toml_key(pyproject, "project", "requires-python", &range) ||
        toml_key(pyproject, "tool.poetry.dependencies", "python", &range))
        project_pin(project, "python3", range, "pyproject.toml");
    return true;
}

bool detect_pytest(const struct tree *tree, struct project *project)
{
    if (!add_pytest(tree, project, "python3"))
        return false;
    AUTO_BUF installs = BUF_INIT(KIB);
    add_installs(tree, project->folder, span_of(NULL), &installs);
    project->setup = pip_setup(buf_str(&installs));
    strlist_add(&project->tools, "python3");
    project_pin_file(project, tree, "python3", ".python-version");
    return true;
}
