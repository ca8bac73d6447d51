/* egress.h: what the guest's proxy and the host's gateway say to each other.
 *
 * A connection carries one exchange, in frames:
 *
 *   guest: LOOKUP                    host: ANSWER
 *   guest: REQUEST, UPLOAD if any    host: RESPONSE, any number of DATA, END
 *
 * A response that stops before END was cut off. Only a POST to git's upload-pack
 * has an UPLOAD: no other request's body leaves the guest. */
#pragma once

#include "base/frame.h"

#define EGRESS_SOCKET "/run/glovebox/gateway.sock"
#define EGRESS_GIT_HOST "git.glovebox.invalid"
#define EGRESS_UPLOAD_PACK "/git-upload-pack"

/* Where the proxy listens. Its ports are all privileged, so none can be one
 * that a project's own server wants. */
#define EGRESS_ADDRESS "127.77.0.1"
#define EGRESS_PROXY_PORT 81

/* The proxy's throwaway authority, as PEM and as a Java key store. */
#define EGRESS_TRUST_DIR "/etc/glovebox"
#define EGRESS_CA_PEM EGRESS_TRUST_DIR "/ca.pem"
#define EGRESS_CA_JKS EGRESS_TRUST_DIR "/ca.jks"

#define EGRESS_HEAD_MAX (16 * KIB)
#define EGRESS_UPLOAD_MAX (4 * MIB)
#define EGRESS_DATA_MAX (64 * KIB)

enum egress_frame {
    EGRESS_LOOKUP = 1, /* a host name */
    EGRESS_ANSWER,     /* "1" if it resolves to the proxy, else "0" */
    EGRESS_REQUEST,    /* the fields of egress_request */
    EGRESS_UPLOAD,     /* the whole body, decompressed */
    EGRESS_RESPONSE,   /* the fields of egress_response */
    EGRESS_DATA,
    EGRESS_END,
};

/* Each field is text that ends with a NUL byte. An absent one is empty. */
enum egress_request {
    REQUEST_METHOD,
    REQUEST_SCHEME,
    REQUEST_AUTHORITY, /* the host, perhaps with a port */
    REQUEST_TARGET,    /* the path, perhaps with a query */
    REQUEST_ACCEPT,
    REQUEST_GIT_PROTOCOL,
    REQUEST_FIELDS,
};

enum egress_response {
    RESPONSE_STATUS, /* the code and its reason: "200 OK" */
    RESPONSE_CONTENT_TYPE,
    RESPONSE_CONTENT_LENGTH,
    RESPONSE_LOCATION,
    RESPONSE_SHA1, /* of the body, as the registry gives it. It spares Maven a request */
    RESPONSE_ETAG, /* only if it is a digest, without which an old Bundler rejects an index */
    RESPONSE_FIELDS,
};

/* A NULL field is sent as an empty one. */
MUST_USE bool egress_write_fields(int fd, enum egress_frame type, const char *const *fields,
                                  size_t count, struct deadline by, struct error *err);

/* Points `fields` into `body`. False unless it holds exactly `count` of them,
 * all of printable ASCII. */
MUST_USE bool egress_split_fields(struct span body, const char **fields, size_t count);
