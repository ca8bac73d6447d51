#include "app/worker/jobs/faults.h"

#include <stdatomic.h>

#include "app/store/work/schema.h"
#include "base/log.h"
#include "sandbox/image/image.h"

static const struct {
    const char *name;
    const char *effect;
} faults[FAULT_COUNT] = {
    [FAULT_DATABASE] = {"database", "deliveries wait until the database is mended"},
    [FAULT_QUEUE] = {"queue", "the queue is stalled"},
    [FAULT_IMAGE] = {"image", "reviews wait for an image"},
};

static atomic_bool present[FAULT_COUNT];

const char *fault_name(enum fault fault)
{
    return faults[fault].name;
}

bool faults_has(enum fault fault)
{
    return present[fault];
}

void faults_set(enum fault fault, const char *cause)
{
    bool was_present = atomic_exchange(&present[fault], cause != NULL);
    if (cause != NULL && !was_present)
        log_error("%s: %s", faults[fault].effect, cause);
    else if (cause == NULL && was_present)
        log_info("the fault of the %s is gone", faults[fault].name);
}

void faults_verify_database(const struct settings *settings)
{
    AUTO(db) db = NULL;
    struct error err = {0};
    if (db_open(settings, &work_schema, DB_READ, &db, &err) && db_verify(db, &err))
        return;
    if (db != NULL && db_is_damaged(db))
        faults_set(FAULT_DATABASE, err.message);
    else
        log_warn("verifying the database: %s", err.message);
}

static bool can_open(const char *folder, const char *name, struct error *err)
{
    AUTO(image) image = NULL;
    return image_open(folder, name, &image, err);
}

/* Any will do, since every repository may name another than the default one. */
void faults_look_for_image(const struct settings *settings)
{
    const char *folder = settings_get(settings, "IMAGE_DIR");
    struct error cause = {0}, other = {0};
    bool found = can_open(folder, IMAGE_DEFAULT, &cause);
    AUTO_STRLIST names = {0};
    if (!found && image_list(folder, &names, &other)) {
        for (size_t i = 0; i < names.len && !found; i++)
            found = can_open(folder, names.items[i], &other);
    }
    faults_set(FAULT_IMAGE, found ? NULL : cause.message);
}
