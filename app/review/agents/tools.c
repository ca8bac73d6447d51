#include "app/review/agents/tools.h"

#include "app/review/agents/compare.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/agents/reporting.h"
#include "app/review/agents/sceptic.h"

#define EVERY_ROLE (ROLE_REVIEWER | ROLE_SCEPTIC | ROLE_ANSWERER)
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct tool_argument read_file_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true},
    {"start_line", ARGUMENT_NUMBER, .required = false},
    {"end_line", ARGUMENT_NUMBER, .required = false},
    {"revision", ARGUMENT_TEXT, .required = false, .choices = CHOICES("head", "base")},
    {0},
};

static const struct tool_argument search_arguments[] = {
    {"pattern", ARGUMENT_TEXT, .required = true,
     .description = "A POSIX extended regular expression."},
    {"path", ARGUMENT_TEXT, .required = false},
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
    {"path", ARGUMENT_TEXT, .required = true},
    {"content", ARGUMENT_TEXT, .required = true},
    {0},
};

static const struct tool_argument report_finding_arguments[] = {
    {"path", ARGUMENT_TEXT, .required = true},
    {"line", ARGUMENT_NUMBER, .required = true,
     .description = "The line at head; the last one of a range."},
    {"start_line", ARGUMENT_NUMBER, .required = false},
    {"severity", ARGUMENT_TEXT, .required = true, .choices = CHOICES("high", "medium", "low")},
    {"title", ARGUMENT_TEXT, .required = true},
    {"body", ARGUMENT_TEXT, .required = true},
    {"reproducer", ARGUMENT_TEXT, .required = false},
    {"suggestion", ARGUMENT_TEXT, .required = false,
     .description = "A fix: the new text of those lines, not empty."},
    {"patch", ARGUMENT_TEXT, .required = false,
     .description = "Or a fix as git diff writes it, against head."},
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
    {"summary", ARGUMENT_TEXT, .required = true},
    {0},
};

const struct tool agent_tools[] = {
    {"read_file", workbench_read_file, EVERY_ROLE, .arguments = read_file_arguments,
     .description =
         "Reads a file as committed, by its path from the root. Default: 200 lines, at head."},
    {"search", workbench_search, EVERY_ROLE, .arguments = search_arguments,
     .description = "Searches head's files, or those under path."},
    {"history", workbench_history, EVERY_ROLE, .arguments = history_arguments,
     .description = "The latest commits that changed a file, or those lines."},
    {"run", workbench_run, EVERY_ROLE, .await = workbench_await_vm, .arguments = run_arguments,
     .description = "Runs sh in your VM's checkout. Only files and processes last between calls."},
    {"write_file", workbench_write_file, EVERY_ROLE, .await = workbench_await_vm,
     .arguments = write_file_arguments, .description = "Writes a file in your VM."},
    {"compare", compare_sides, EVERY_ROLE, .await = workbench_await_head, .waits_for_host = true,
     .arguments = compare_arguments,
     .description = "Runs a shell script in fresh VMs of head and of base."},
    {"report_finding", reporting_report, ROLE_REVIEWER, .await = workbench_await_head,
     .gives_results = true, .arguments = report_finding_arguments,
     .description = "Reports one fault. The same path and title again replace it."},
    {"withdraw_finding", reporting_withdraw, ROLE_REVIEWER, .gives_results = true,
     .arguments = withdraw_finding_arguments, .description = "Takes back a report of yours."},
    {"finish", reporting_finish, ROLE_REVIEWER, .await = workbench_await_evidence,
     .gives_results = true, .is_last = true, .arguments = finish_arguments,
     .description = "Ends your review, which does not count without it. Call it last. Only reports "
                    "reach the author."},
    {"judge_finding", sceptic_judge_finding, ROLE_SCEPTIC, .gives_results = true, .is_last = true,
     .arguments = judge_finding_arguments,
     .description = "Gives your verdict on one finding. The last verdict ends your work."},
    {0},
};
