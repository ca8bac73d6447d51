/* check_processes.c: the confinement of the service's own processes. */
#include "app/cli/doctor/doctor.h"
#include "app/review/monitor/confinement.h"
#include "app/signer/signer.h"
#include "app/web/confinement.h"

static void check_confined(struct doctor *d, const char *subject,
                           const struct confine_filter *filter)
{
    struct error err = {0};
    if (confine_try(filter, &err))
        doctor_pass(
            subject,
            "confined: own namespaces, no files, no new connections, no capabilities, seccomp");
    else
        doctor_fail(d, subject, err.message, DOCTOR_NAMESPACE_REMEDY);
}

void doctor_check_processes(struct doctor *d, bool web, bool worker)
{
    if (web || (worker && settings_is_set(d->settings, "LISTEN")))
        check_confined(d, "Web process", &web_filter);
    if (worker)
        check_confined(d, "Signer", &signer_filter);
    doctor_pass("Other processes",
                "%s: cannot be traced or dumped, but can reach this user's files",
                worker ? "supervisor, broker, worker and monitors" : "the broker");
}

void doctor_check_review(struct doctor *d)
{
    struct error err = {0};
    AUTO_VIEW view = {0};
    strlist_add(&view.read_only, settings_get(d->settings, "DATA_DIR"));
    if (confine_try_in_view(&view, &review_filter, &err))
        doctor_pass("Reviews", "confined: own namespaces, no files but their repository's caches, "
                               "no secrets, no connections, no capabilities, seccomp");
    else
        doctor_fail(d, "Reviews", err.message,
                    "This takes Linux 5.12 or later. " DOCTOR_NAMESPACE_REMEDY);
}
