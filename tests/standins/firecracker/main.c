/* A stand-in for Firecracker 1.16.1, in C so that it runs in the real jail.
 * It refuses what the API's description refuses, and the fields and routes that
 * glovebox has no use for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/io.h"
#include "tests/standins/firecracker/machine.h"

#define BODY_LIMIT 51200

/* A schema is an object of fields. Each has a value of the right type, a list of the
 * strings allowed, or a list of the one schema of its items. A name that ends in '!' is required.
 */
static const struct route {
    const char *request;
    const char *(*handle)(struct machine_call call);
    const char *schema;
} routes[] = {
    {"PUT /machine-config", machine_configure,
     "{'vcpu_count!':0,'mem_size_mib!':0,'track_dirty_pages':true}"},
    {"PUT /cpu-config", machine_configure_cpu,
     "{'cpuid_modifiers':[{'leaf!':'','subleaf!':'','flags!':0,"
     "'modifiers!':[{'register!':['eax','ebx','ecx','edx'],'bitmap!':''}]}]}"},
    {"PUT /boot-source", machine_set_boot_source,
     "{'kernel_image_path!':'','initrd_path':'','boot_args':''}"},
    {"PUT /drives/", machine_add_drive,
     "{'drive_id!':'','is_root_device!':true,'path_on_host!':'','is_read_only':true}"},
    {"PUT /vsock", machine_add_vsock, "{'guest_cid!':0,'uds_path!':''}"},
    {"PUT /serial", machine_limit_serial, "{'rate_limiter':{'size!':0,'refill_time!':0}}"},
    {"PUT /actions", machine_act, "{'action_type!':['InstanceStart']}"},
    {"PATCH /vm", machine_set_state, "{'state!':['Paused','Resumed']}"},
    {"PUT /snapshot/create", machine_save,
     "{'snapshot_path!':'','mem_file_path!':'','snapshot_type':['Full','Diff']}"},
    {"PUT /snapshot/load", machine_load,
     "{'snapshot_path!':'','mem_backend!':{'backend_type!':['File'],'backend_path!':''},"
     "'resume_vm':true,'track_dirty_pages':true}"},
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas above.
static bool conforms(const json_t *value, json_t *schema)
{
    size_t found = 0, i = 0;
    const char *key = NULL;
    json_t *part = NULL;
    if (json_is_object(json_array_get(schema, 0))) {
        json_array_foreach (value, i, part)
            found += conforms(part, json_array_get(schema, 0)) ? 1 : 0;
        return json_is_array(value) && found == json_array_size(value);
    }
    if (json_is_array(schema)) {
        json_array_foreach (schema, i, part)
            found += json_equal(part, value) ? 1 : 0;
        return found > 0;
    }
    if (json_is_boolean(schema))
        return json_is_boolean(value);
    if (json_typeof(value) != json_typeof(schema) || json_integer_value(value) < 0)
        return false;
    json_object_foreach (schema, key, part) {
        const json_t *field = json_object_getn(value, key, strcspn(key, "!"));
        if (field == NULL ? strchr(key, '!') != NULL : !conforms(field, part))
            return false;
        found += field != NULL;
    }
    return found == json_object_size(value);
}

static const char *dispatch(const char *request, struct span text)
{
    for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
        struct span id = span_of(request);
        if (!span_skip(&id, route->request) ||
            (id.len > 0) != span_ends(span_of(route->request), "/"))
            continue;
        AUTO_FREE char *quoted = xstrdup(route->schema);
        for (char *quote = quoted; (quote = strchr(quote, '\'')) != NULL;)
            *quote = '"';
        struct error err = {0};
        AUTO_JSON schema = NULL;
        AUTO_JSON body = NULL;
        if (!json_parse(span_of(quoted), &schema, &err) || !json_parse(text, &body, &err) ||
            !conforms(body, schema))
            return "the body does not match the schema";
        return route->handle((struct machine_call){.id = id.data, .body = body});
    }
    return "no such method and path";
}

static bool read_request(int fd, char **request, struct buf *body, struct error *err)
{
    AUTO_BUF head = BUF_INIT(KIB);
    for (char byte = 0; !span_ends(buf_span(&head), "\r\n\r\n"); buf_add_byte(&head, byte)) {
        if (head.overflowed || !io_read_exact(fd, &byte, 1, DEADLINE_NEVER, err))
            return false;
    }
    const char *version = strstr(buf_str(&head), " HTTP/1.1\r\n");
    const char *length = strstr(buf_str(&head), "\r\nContent-Length: ");
    if (version == NULL || length == NULL)
        return false;
    *request = xstrndup(buf_str(&head), (size_t)(version - buf_str(&head)));
    char *to = buf_extend(body, strtoul(strchr(length, ':') + 1, NULL, 10));
    return to != NULL && io_read_exact(fd, to, body->len, DEADLINE_NEVER, err);
}

static bool answer_one(int fd)
{
    struct error err = {0};
    AUTO_FREE char *request = NULL;
    AUTO_BUF body = BUF_INIT(BODY_LIMIT);
    if (!read_request(fd, &request, &body, &err))
        return false;
    const char *fault = dispatch(request, buf_span(&body));
    if (fault == NULL)
        return dprintf(fd, "HTTP/1.1 204 \r\nConnection: keep-alive\r\n\r\n") > 0;
    AUTO_FREE char *json = xasprintf("{\"fault_message\":\"%s\"}", fault);
    return dprintf(fd, "HTTP/1.1 400 \r\nContent-Length: %zu\r\n\r\n%s", strlen(json), json) > 0;
}

int listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 8) < 0) {
        perror(path);
        exit(1);
    }
    return fd;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("Firecracker v1.16.1\n") < 0;
    if (argc != 5 || strcmp(argv[1], "--api-sock") != 0 || strcmp(argv[3], "--level") != 0)
        return 153;
    for (int api = listen_at(argv[2]);;) {
        AUTO_FD fd = accept4(api, NULL, NULL, SOCK_CLOEXEC);
        while (answer_one(fd))
            continue;
    }
}
