/* Python, with pip or uv, tested by pytest. */
#include <ctype.h>
#include <string.h>

#include "guest/plan/ecosystems/ecosystem.h"

/* No virtual environment: the VM is the environment, and so a plain `python3`
 * in a check, an agent's command or a reproducer sees the packages. */
#define PIP_INSTALL "python3 -m pip install --user --break-system-packages --no-compile"

#define REQUIREMENTS_SCRIPT TOOLS_DIR "/requirements.py"
#define REQUIREMENTS "/work/requirements.txt"

/* Without the option, one module that cannot be imported hides every other result. */
#define PYTEST "-m pytest --continue-on-collection-errors"

static const char *const test_groups[] = {"test", "tests", "testing", "dev", NULL};

/* pytest's arguments, or NULL if the folder has no tests. */
static const char *find_tests(const struct tree *tree, const char *folder)
{
    if (tree_has_any(tree, folder, "test_*.py") || tree_has_any(tree, folder, "*_test.py"))
        return "";
    /* Its settings may give the files other names. */
    AUTO_JSON pyproject = tree_toml(tree, folder, "pyproject.toml");
    if (json_at(pyproject, "tool.pytest.ini_options.python_files") != NULL ||
        json_at(pyproject, "tool.pytest.python_files") != NULL)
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

static bool add_pytest(const struct tree *tree, struct project *project)
{
    if (uses_django_runner(tree, project->folder)) {
        project_add_check(project, "test", "python3 manage.py test --noinput --verbosity 2");
        return true;
    }
    const char *arguments = find_tests(tree, project->folder);
    if (arguments == NULL)
        return false;
    AUTO_FREE char *command = xasprintf("python3 " PYTEST "%s", arguments);
    project_add_check(project, "test", command);
    return true;
}

static const char *first_key(const json_t *pyproject, const char *table)
{
    const char *const *key = test_groups;
    while (*key != NULL && json_at(json_at(pyproject, table), *key) == NULL)
        key++;
    return *key;
}

/* Poetry also manages applications, which have no package that pip could build. */
static bool poetry_has_package(const struct tree *tree, const char *folder, const json_t *pyproject)
{
    if (json_at(pyproject, "tool.poetry.packages") != NULL)
        return true;
    struct span name = json_span_at(pyproject, "tool.poetry.name");
    if (name.len == 0)
        name = json_span_at(pyproject, "project.name");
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

static bool is_package(const struct tree *tree, const char *folder, const json_t *pyproject)
{
    const json_t *build_system = json_at(pyproject, "build-system");
    const json_t *first_needed = json_array_get(json_at(build_system, "requires"), 0);
    if (span_contains(span_of(json_string_value(first_needed)), "poetry"))
        return !json_is_false(json_at(pyproject, "tool.poetry.package-mode")) &&
               poetry_has_package(tree, folder, pyproject);
    return tree_has(tree, folder, "setup.py") || json_at(pyproject, "project") != NULL ||
           build_system != NULL;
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
static const char *other_tool(const struct tree *tree, const char *folder, const json_t *pyproject)
{
    if (json_at(pyproject, "tool.poetry") != NULL || tree_has(tree, folder, "poetry.lock"))
        return "poetry";
    if (json_at(pyproject, "tool.pdm.dev-dependencies") != NULL)
        return "pdm";
    if (test_requirements(tree, folder) != NULL ||
        first_key(pyproject, "project.optional-dependencies") != NULL ||
        first_key(pyproject, "dependency-groups") != NULL)
        return NULL;
    if (tree_has(tree, folder, "Pipfile"))
        return "pipenv";
    if (json_at(pyproject, "tool.hatch.envs") != NULL)
        return "hatch";
    if (json_at(pyproject, "tool.tox") != NULL || tree_has(tree, folder, "tox.toml"))
        return "tox";
    AUTO_FREE char *tox = tree_text(tree, folder, "tox.ini");
    return strstr(tox, "[testenv]") != NULL && strstr(tox, "deps") != NULL ? "tox" : NULL;
}

static void add_package(const struct tree *tree, const char *folder, const json_t *pyproject,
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
static void add_installs(const struct tree *tree, const char *folder, const json_t *pyproject,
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
    static const char get_pytest[] =
        "python3 -c 'import pytest' 2>/dev/null || " PIP_INSTALL " pytest";
    return installs[0] == '\0' ? xstrdup(get_pytest) : xasprintf("%s{ %s; }", installs, get_pytest);
}

static char *uv_setup(const json_t *pyproject)
{
    const char *extra = first_key(pyproject, "project.optional-dependencies");
    const char *group = first_key(pyproject, "dependency-groups");
    return xasprintf("uv sync --frozen --all-packages --python python3%s%s%s%s && "
                     "uv pip install pytest",
                     extra ? " --extra " : "", extra ? extra : "", group ? " --group " : "",
                     group ? group : "");
}

/* These have no wheels, and are built against a system library. */
static void add_libraries(const char *requirements, struct strlist *packages)
{
    static const char *const libraries[][2] = {{"mysqlclient", "mariadb-connector-c"},
                                               {"psycopg2", "libpq"},
                                               {"psycopg-c", "libpq"},
                                               {"psycopg[c]", "libpq"},
                                               {"python-ldap", "openldap"},
                                               {"pycairo", "cairo"}};
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++) {
        const char *at = strstr(requirements, libraries[i][0]);
        if (at != NULL && !span_starts(span_of(at + strlen(libraries[i][0])), "-binary"))
            strlist_add_once(packages, libraries[i][1]);
    }
}

static void find_libraries(const struct tree *tree, const json_t *pyproject,
                           struct project *project)
{
    const char *const files[] = {"requirements.txt", test_requirements(tree, project->folder)};
    for (size_t i = 0; i < ARRAY_LEN(files) && files[i] != NULL; i++) {
        AUTO_FREE char *text = tree_text(tree, project->folder, files[i]);
        add_libraries(text, &project->packages);
    }
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (json_at(pyproject, "project.dependencies"), i, item) {
        if (json_is_string(item))
            add_libraries(json_string_value(item), &project->packages);
    }
}

static bool has_c(const struct tree *tree, const char *folder)
{
    return tree_has_any(tree, folder, "*.c") || tree_has_any(tree, folder, "*.cc") ||
           tree_has_any(tree, folder, "*.cpp");
}

static bool detect_python(const struct tree *tree, struct project *project)
{
    AUTO_JSON pyproject = tree_toml(tree, project->folder, "pyproject.toml");
    if (tree_has(tree, project->folder, "uv.lock")) {
        project->setup = uv_setup(pyproject);
    } else {
        AUTO_BUF installs = BUF_INIT(KIB);
        add_installs(tree, project->folder, pyproject, &installs);
        if (installs.len == 0)
            return false;
        project->setup = pip_setup(buf_str(&installs));
        project->accessory =
            !is_package(tree, project->folder, pyproject) && has_c(tree, project->folder);
    }
    add_pytest(tree, project);
    strlist_add(&project->programs, "python3");
    find_libraries(tree, pyproject, project);
    project_pin(project, "python", json_span_at(pyproject, "project.requires-python"),
                "pyproject.toml");
    project_pin(project, "python", json_span_at(pyproject, "tool.poetry.dependencies.python"),
                "pyproject.toml");
    return true;
}

static bool detect_pytest(const struct tree *tree, struct project *project)
{
    if (!add_pytest(tree, project))
        return false;
    AUTO_BUF installs = BUF_INIT(KIB);
    add_installs(tree, project->folder, NULL, &installs);
    project->setup = pip_setup(buf_str(&installs));
    strlist_add(&project->programs, "python3");
    return true;
}

/* `uv run` installs what is missing, so setup runs it once with a program that does nothing. */
static void fetch_for_uv_run(struct ci_task *task)
{
    AUTO_FREE char *program = xasprintf(" %.*s", SPAN_ARG(span_before(span_of(task->plain), " ")));
    struct span start = span_before(span_of(task->text), program);
    start = span_before(span_before(start, " python "), " coverage ");
    task->fetch = xasprintf("%.*s true", SPAN_ARG(start));
    task->portable = true;
    ci_task_rewrite(task, xasprintf("UV_OFFLINE=1 %s", task->text));
}

static void adapt_python(const struct tree *tree, struct ci_task *task)
{
    if (task->role == ROLE_INSTALL)
        add_libraries(task->plain, &task->packages);
    if (task->whole)
        return;
    /* A copy of the package would not follow a suggested fix. */
    if (shell_matches("pip?(3) install .?(\\[*\\])?( *)", task->plain))
        ci_task_rewrite(task, shell_add_option(task->text, "install", "-e"));
    /* uv can have only the Python that the plan provides. */
    if (shell_matches("uv @(sync|run) ?(* )--python[ =]*", task->text))
        ci_task_rewrite(task, shell_remove_option(task->text, "--python?(=*)", true));
    if (task->role != ROLE_TEST && task->role != ROLE_LINT)
        return;
    if (shell_matches("py?(.)test?( *)", task->plain))
        ci_task_count_test_files(tree, task, "@(test_*|*_test).py");
    /* One red test on base would hide the rest. */
    if (shell_matches("py?(.)test ?(* )@(-x|--exitfirst|--maxfail=+([0-9]))?( *)", task->plain))
        ci_task_rewrite(task,
                        shell_remove_option(task->text, "@(-x|--exitfirst|--maxfail=*)", false));
    if (span_starts(span_of(task->text), "uv run "))
        fetch_for_uv_run(task);
    else if (span_starts(span_of(task->text), "uvx "))
        task->obstacle = "it downloads as it goes";
}

#define OWN_ENVIRONMENTS "it makes environments of its own, from the network"

static const struct command_rule rules[] = {
    {"@(python?(3) @(-V|--version)|@(pip?(3)|uv pip) @(list|freeze|show|--version)*)", ROLE_NOISE,
     NULL},
    {"@(coverage @(report|xml|html|combine|lcov|json|erase)*|uv python install*)", ROLE_NOISE,
     NULL},
    {"pipx install @(poetry|uv)", ROLE_NOISE, NULL},
    {"@(tox|nox|hatch @(run|test))?( *)", ROLE_TEST, OWN_ENVIRONMENTS},
    {"@(pre-commit|prek|pyright)?( *)", ROLE_SKIP, "it downloads as it goes"},
    {"@(uv pip *|pipx *|conda *)", ROLE_INSTALL, "it installs outside the project"},
    {"pip?(3) install ?(-U |--upgrade )@(pip|wheel|setuptools)*( pip| wheel| setuptools)",
     ROLE_OTHER, NULL},
    {"@(pip?(3) install|uv sync|@(poetry|pdm|pipenv) @(install|sync))?( *)", ROLE_INSTALL, NULL},
    {"py?(.)test ?(* )-[km] !(not *)", ROLE_TEST, NARROWED},
    {"py?(.)test ?(* )--@(collect-only|co)?( *)", ROLE_NOISE, NULL},
    {"@(pytest|py.test|unittest|?(python?(3) )?(*/)@(manage.py test|runtests.py))?( *)", ROLE_TEST,
     NULL},
    {"@(black|isort|ruff format) ?(* )--@(check|check-only|diff)?( *)", ROLE_LINT, NULL},
    {"@(black|isort|ruff format|autopep8|yapf)?( *)", ROLE_SKIP, REPAIRS},
    {"@(ruff|flake8|mypy|pylint|pycodestyle|ty check)?( *)", ROLE_LINT, NULL},
    {0},
};

/* So a check is the same command however a side is installed. A subfolder has its own. */
#define VENV ".venv/bin:" CHECKOUT "/.venv/bin"

static const struct toolchain toolchains[] = {
    {"python", .aliases = "python3", .programs = "python3 python pip pip3",
     .files = ".python-version", .action = "actions/setup-python", .input = "python-version",
     .package = "python pip", .series = 2, .prefer = "oldest"},
    {"uv", .programs = "uv uvx", .action = "astral-sh/setup-uv", .input = "version",
     .needs = "python", .origin = FROM_PYPI, .package = "uv",
     .project_env = "UV_PYTHON_DOWNLOADS=never UV_PYTHON=python3", .project_path = VENV},
    {"poetry", .programs = "poetry", .action = "*/@(install-poetry|actions-poetry)",
     .needs = "python", .origin = FROM_PYPI, .package = "poetry",
     .project_env = "POETRY_VIRTUALENVS_IN_PROJECT=true", .project_path = VENV},
    {"pdm", .programs = "pdm", .action = "pdm-project/setup-pdm", .needs = "python",
     .origin = FROM_PYPI, .package = "pdm"},
    {"pipenv", .programs = "pipenv", .needs = "python", .origin = FROM_PYPI, .package = "pipenv"},
    {0},
};

const struct project_kind python_ecosystem = {
    "Python",
    {"pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt", "Pipfile"},
    detect_python,
    toolchains,
    rules,
    .adapt = adapt_python,
};

const struct project_kind pytest_ecosystem = {"Python", .detect = detect_pytest, .fallback = true};
