#include "app/review/agents/tools.h"

#include "app/review/agents/compare.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/agents/reporting.h"
#include "app/review/agents/sceptic.h"

#define EVERY_ROLE (ROLE_REVIEWER | ROLE_SCEPTIC | ROLE_ANSWERER)
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct tool_argument read_file_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true, .description = "From the root of the repository."},
    {"start_line", ARGUMENT_NUMBER, .required = false},
    {"end_line", ARGUMENT_NUMBER, .required = false},
    {"revision", ARGUMENT_TEXT, .required = false, .choices = CHOICES("head", "base"),
     .description = "Default: head."},
    {0},
};

static const struct tool_argument search_arguments[] = {
    {"pattern", ARGUMENT_TEXT, .required = true,
     .description = "A POSIX extended regular expression."},
    {"path", ARGUMENT_TEXT, .required = false,
     .description = "A file or folder to search in. Default: all."},
    {0},
};

static const struct tool_argument history_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true},
    {"start_line", ARGUMENT_NUMBER, .required = false},
    {"end_line", ARGUMENT_NUMBER, .required = false},
    {0},
};

static const struct tool_argument compare_arguments[] = {
    {"script", ARGUMENT_TEXT, .required = true},
    {0},
};

static const struct tool_argument run_arguments[] = {
    {"command", ARGUMENT_TEXT, .required = true},
    {"timeout_seconds", ARGUMENT_NUMBER, .required = false, .description = "Default: 120."},
    {0},
};

static const struct tool_argument write_file_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true,
     .description = "From the root of the repository, or absolute."},
    {"content", ARGUMENT_TEXT, .required = true},
    {0},
};

static const struct tool_argument report_finding_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true, .description = "From the root of the repository."},
    {"line", ARGUMENT_NUMBER, .required = true,
     .description = "The line at head; the last one of a range."},
    {"start_line", ARGUMENT_NUMBER, .required = false, .description = "The first line of a range."},
    {"severity", ARGUMENT_TEXT, .required = true, .choices = CHOICES("high", "medium", "low")},
    {"title", ARGUMENT_TEXT, .required = true, .description = "One line of plain text."},
    {"body", ARGUMENT_TEXT, .required = true, .description = "A few sentences of Markdown."},
    {"reproducer", ARGUMENT_TEXT, .required = false,
     .description = "A self-contained shell script. It exits 0 when the code is correct, 1 when "
                    "the fault shows, and 125 when the code does not exist."},
    {"suggestion", ARGUMENT_TEXT, .required = false,
     .description = "The new text of those lines. To delete lines, take a neighbour into the range "
                    "and give only that."},
    {"patch", ARGUMENT_TEXT, .required = false,
     .description =
         "In place of a suggestion: a unified diff against head, as git diff writes it."},
    {0},
};

static const struct tool_argument withdraw_finding_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true},
    {"title", ARGUMENT_TEXT, .required = true},
    {0},
};

static const struct tool_argument judge_finding_arguments[] = {
    {"finding", ARGUMENT_NUMBER, .required = false,
     .description = "Its number, if you were given several."},
    {"reason", ARGUMENT_TEXT, .required = true,
     .description = "What you checked and found, in a sentence or two."},
    {"verdict", ARGUMENT_TEXT, .required = true,
     .choices = CHOICES("confirmed", "arguable", "duplicate", "rejected")},
    {"same_as", ARGUMENT_NUMBER, .required = false,
     .description = "For a duplicate: the other finding's number."},
    {"severity", ARGUMENT_TEXT, .required = false, .choices = CHOICES("high", "medium", "low"),
     .description = "It can only be lowered."},
    {"discard_reproducer", ARGUMENT_BOOLEAN, .required = false},
    {0},
};

static const struct tool_argument finish_arguments[] = {
    {"summary", ARGUMENT_TEXT, .required = true,
     .description = "What you checked, in a sentence or two."},
    {0},
};

const struct tool agent_tools[] = {
    {"read_file", workbench_read_file, EVERY_ROLE, .arguments = read_file_arguments,
     .description =
         "Reads a file as it is committed, with line numbers. Without end_line it gives 300 lines. "
         "For folders, dependencies and files that you wrote, use run."},
    {"search", workbench_search, EVERY_ROLE, .arguments = search_arguments,
     .description = "Searches the files committed at head. Gives path:line:text for each match."},
    {"history", workbench_history, EVERY_ROLE, .arguments = history_arguments,
     .description = "Gives the latest commits that changed a file, or those lines of it at head, "
                    "with their messages."},
    {"run", workbench_run, EVERY_ROLE, .await = workbench_await_vm, .arguments = run_arguments,
     .description =
         "Runs a command with sh in your own VM, in the root of the repository. Gives its exit "
         "status and output; past 10 KiB the middle is cut. Files and background processes last "
         "between calls, the folder and variables do not. There is no network."},
    {"write_file", workbench_write_file, EVERY_ROLE, .await = workbench_await_vm,
     .arguments = write_file_arguments,
     .description = "Creates or replaces a file in your own VM. Only your run commands see it; "
                    "reproducers do not."},
    {"compare", compare_sides, EVERY_ROLE, .await = workbench_await_head, .waits_for_host = true,
     .arguments = compare_arguments,
     .description = "Runs a shell script in fresh VMs of head and of base, both built, and gives "
                    "both results."},
    {"report_finding", reporting_report, ROLE_REVIEWER, .await = workbench_await_head,
     .gives_results = true, .arguments = report_finding_arguments,
     .description = "Reports one fault. The host runs the reproducer in fresh VMs and tells you "
                    "the result. Reporting the same path and title again replaces your earlier "
                    "report, so give different faults different titles."},
    {"withdraw_finding", reporting_withdraw, ROLE_REVIEWER, .gives_results = true,
     .arguments = withdraw_finding_arguments,
     .description = "Takes back a report of yours that you now know to be false."},
    {"finish", reporting_finish, ROLE_REVIEWER, .await = workbench_await_evidence,
     .gives_results = true, .is_last = true, .arguments = finish_arguments,
     .description = "Ends your review. Call it last, also when you found nothing: without it, the "
                    "change counts as not reviewed. Report each fault with report_finding first."},
    {"judge_finding", sceptic_judge_finding, ROLE_SCEPTIC, .gives_results = true, .is_last = true,
     .arguments = judge_finding_arguments,
     .description = "Gives your verdict on one finding. The last verdict ends your work."},
    {0},
};
