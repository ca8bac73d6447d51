#include "guest/proxy/dns.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <sys/utsname.h>

#include "sandbox/wire/egress.h"

/* Flags in the header's first word, whose upper half is the id. */
#define ID_MASK 0xffff0000
#define REPLY_OR_OPCODE 0xf800
#define RECURSIVE_REPLY 0x8180

#define ONE_QUESTION (1 << 16)
#define ADDRESS_RECORD (ns_t_a << 16 | ns_c_in)

static bool take_name(struct span *rest, struct buf *name)
{
    struct span length, label;
    while (span_take(rest, 1, &length)) {
        size_t len = (unsigned char)length.data[0];
        if (len == 0)
            return !name->overflowed;
        if (len > NS_MAXLABEL || !span_take(rest, len, &label))
            return false;
        buf_add_str(name, name->len > 0 ? "." : "");
        buf_add(name, label);
    }
    return false;
}

/* With no time to live, since the answer changes when a route opens or closes. */
static void add_address(struct buf *reply, uint32_t address)
{
    static const char the_question[] = {(char)NS_CMPRSFLGS, NS_HFIXEDSZ};
    static const char length[] = {0, NS_INADDRSZ};
    buf_add(reply, span_bytes(the_question, sizeof the_question));
    buf_add_be32(reply, ADDRESS_RECORD);
    buf_add_be32(reply, 0);
    buf_add(reply, span_bytes(length, sizeof length));
    buf_add_be32(reply, address);
}

/* The hosts file does not stop a query for a kind of address that it lacks. */
static bool is_this_guest(struct span name)
{
    struct utsname self;
    return span_is_nocase(name, "localhost") || span_ends(name, ".localhost") ||
           (uname(&self) == 0 && span_is_nocase(name, self.nodename));
}

/* 0 for a name that does not exist. */
static uint32_t address_of(struct span name, bool (*resolves)(struct span name))
{
    if (is_this_guest(name))
        return INADDR_LOOPBACK;
    /* Looking up the name of an address is no attempt to reach anyone. */
    if (name.len == 0 || span_ends(name, ".in-addr.arpa") || span_ends(name, ".ip6.arpa"))
        return 0;
    return resolves(name) ? inet_network(EGRESS_ADDRESS) : 0;
}

bool dns_reply(struct span query, bool (*resolves)(struct span name), struct buf *reply)
{
    uint32_t flags = 0, counts = 0, more_counts = 0, kind = 0;
    if (!span_take_be32(&query, &flags) || !span_take_be32(&query, &counts) ||
        !span_take_be32(&query, &more_counts) || (flags & REPLY_OR_OPCODE) != 0 ||
        counts != ONE_QUESTION)
        return false;
    AUTO_BUF name = BUF_INIT(NS_MAXCDNAME);
    struct span rest = query;
    if (!take_name(&rest, &name) || !span_take_be32(&rest, &kind))
        return false;

    uint32_t address = address_of(buf_span(&name), resolves);
    bool answered = address != 0 && kind == ADDRESS_RECORD;
    buf_add_be32(reply, (flags & ID_MASK) | RECURSIVE_REPLY | (address == 0 ? ns_r_nxdomain : 0));
    buf_add_be32(reply, ONE_QUESTION | answered);
    buf_add_be32(reply, 0);
    buf_add(reply, span_head(query, query.len - rest.len));
    if (answered)
        add_address(reply, address);
    return !reply->overflowed;
}
