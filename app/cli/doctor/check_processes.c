/* check_processes.c: the confinement of the service's own processes. */
#include "app/cli/doctor/doctor.h"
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
                worker ? "supervisor, broker, worker and reviews" : "the broker");
}
